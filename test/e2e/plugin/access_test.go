//go:build e2e

package plugin

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
	"agentrun.dev/agentrun/internal/system/egress"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

// as returns the user with a kubeconfig that has only this credential.
func (u user) as(credential *clientcmdapi.AuthInfo) user {
	config, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"c": {Server: u.Config.Host, CertificateAuthorityData: u.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"u": credential},
		Contexts:       map[string]*clientcmdapi.Context{"x": {Cluster: "c", AuthInfo: "u"}},
		CurrentContext: "x",
	})
	must(u.t, err)
	return u.with("KUBECONFIG=" + u.file(string(config)))
}

// keep creates an object outside the namespace for the length of the test.
func (u user) keep(object client.Object) {
	must(u.t, u.Client.Create(u.t.Context(), object))
	u.t.Cleanup(func() { must(u.t, u.Client.Delete(context.Background(), object)) })
}

// grant binds a name to a standard role in the namespace.
func (u user) grant(name, role string) {
	u.Kubectl("create", "rolebinding", strings.ReplaceAll(name, ":", "-"), "--clusterrole", role, "--user", name)
	u.Eventually(name+" may list runs", func() bool {
		_, err := u.TryKubectl("", "auth", "can-i", "list", "agentruns", "--as", name)
		return err == nil
	})
}

// admit binds a name to the shipped Role that reaches the gateway.
func (u user) admit(name string) {
	u.keep(&rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: harness.ManagerNamespace, GenerateName: "e2e-"},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: "agentrun-gateway-access"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}},
	})
	u.Eventually(name+" may forward ports", func() bool {
		_, err := u.TryKubectl("", "auth", "can-i", "create", "pods", "--subresource", "portforward", "--as", name, "-n", harness.ManagerNamespace)
		return err == nil
	})
}

// account returns a new ServiceAccount's name and token.
func (u user) account(account string) (name, token string) {
	u.Kubectl("create", "serviceaccount", account)
	return "system:serviceaccount:" + u.Name + ":" + account, strings.TrimSpace(u.Kubectl("create", "token", account))
}

// certificate has the cluster sign a client certificate.
func (u user) certificate(name string) (certPEM, keyPEM []byte) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(u.t, err)
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	must(u.t, err)
	request, err := cert.MakeCSR(key, &pkix.Name{CommonName: name}, nil, nil)
	must(u.t, err)
	csr := &certificatesv1.CertificateSigningRequest{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: certificatesv1.CertificateSigningRequestSpec{
		Request: request, SignerName: certificatesv1.KubeAPIServerClientSignerName, Usages: []certificatesv1.KeyUsage{certificatesv1.UsageClientAuth},
	}}
	u.keep(csr)
	csr.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue}}
	must(u.t, u.Client.SubResource("approval").Update(u.t.Context(), csr))
	u.Eventually("the certificate is signed", func() bool {
		must(u.t, u.Client.Get(u.t.Context(), client.ObjectKeyFromObject(csr), csr))
		return len(csr.Status.Certificate) > 0
	})
	return csr.Status.Certificate, keyPEM
}

func execPlugin(status map[string]string) *clientcmdapi.AuthInfo {
	const version = "client.authentication.k8s.io/v1"
	return &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: version, InteractiveMode: clientcmdapi.NeverExecInteractiveMode, Command: "printf",
		Args: []string{"%s", fmt.Sprintf(`{"apiVersion":%q,"kind":"ExecCredential","status":%s}`, version, modelserver.JSON(status))},
	}}
}

func TestEveryKubeconfigCredentialSignsIn(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Run("a", v1.AgentRunSpec{Prompt: "go", Settings: harness.Script("echo confidential")})
	account, token := u.account("developer")
	certificate, key := u.certificate(u.Name)
	for _, name := range []string{account, u.Name} {
		u.grant(name, "edit")
		u.admit(name)
	}
	u.Succeeds("a")

	for way, credential := range map[string]*clientcmdapi.AuthInfo{
		"a token":                      {Token: token},
		"a client certificate":         {ClientCertificateData: certificate, ClientKeyData: key},
		"an exec plugin's token":       execPlugin(map[string]string{"token": token}),
		"an exec plugin's certificate": execPlugin(map[string]string{"clientCertificateData": string(certificate), "clientKeyData": string(key)}),
	} {
		t.Log("with", way)
		holds(t, u.as(credential).do("logs", "a"), "confidential")
	}
	holds(t, u.do("logs", "a", "--as", account), "confidential")
	holds(t, u.do("logs", "a", "--gateway", u.gatewayAddress(u.ManagerPods()[0])), "confidential")
}

// gatewayAddress leads to one replica. The host may have no route to pods, so it is a forwarded port.
func (u user) gatewayAddress(manager corev1.Pod) string {
	return u.Forward(manager.Namespace, "pod/"+manager.Name, viewerenv.PortName)
}

// Rancher and Teleport take a credential that only they understand, and impersonate its holder.
func TestSigningInWorksThroughAnAuthenticatingProxy(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Run("a", v1.AgentRunSpec{Prompt: "go", Settings: harness.Script("echo confidential")})
	u.grant(u.Name, "edit")
	u.admit(u.Name)
	u.Succeeds("a")

	config := rest.CopyConfig(u.Config)
	config.NextProtos = []string{"http/1.1"}
	config.Impersonate = rest.ImpersonationConfig{UserName: u.Name, Groups: []string{"sso"}, Extra: map[string][]string{"principalid": {"sso://7"}}}
	upstream, err := rest.TransportFor(config)
	must(t, err)
	target, err := url.Parse(config.Host)
	must(t, err)
	forward := &httputil.ReverseProxy{Transport: upstream, FlushInterval: -1, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Del("Authorization")
	}}
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer for-the-proxy" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		egress.FullDuplex(forward).ServeHTTP(w, r)
	}))
	defer proxy.Close()
	ca, err := cert.EncodeCertificates(proxy.Certificate())
	must(t, err)
	holds(t, u.as(&clientcmdapi.AuthInfo{Token: "for-the-proxy"}).do("logs", "a", "--server", proxy.URL, "--certificate-authority", u.file(string(ca))), "confidential")
}

func TestNobodyCanSignInAsAnother(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.admit(u.Name)
	config := rest.CopyConfig(u.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: u.Name, Groups: []string{"web"}, Extra: map[string][]string{"scope": {"read"}}}
	api, err := client.New(config, client.Options{Scheme: u.Client.Scheme()})
	must(t, err)
	for claim, edit := range map[string]func(*v1.AgentSignInSpec){
		"the truth":        func(*v1.AgentSignInSpec) {},
		"another name":     func(s *v1.AgentSignInSpec) { s.Username = "admin" },
		"a UID":            func(s *v1.AgentSignInSpec) { s.UID = "1" },
		"a further group":  func(s *v1.AgentSignInSpec) { s.Groups = append(s.Groups, "system:masters") },
		"a group left out": func(s *v1.AgentSignInSpec) { s.Groups = s.Groups[:1] },
		"a wider scope":    func(s *v1.AgentSignInSpec) { s.Extra["scope"] = []string{"all"} },
		"a scope left out": func(s *v1.AgentSignInSpec) { s.Extra = nil },
	} {
		signIn := &v1.AgentSignIn{
			ObjectMeta: metav1.ObjectMeta{Namespace: harness.ManagerNamespace, GenerateName: "e2e-"},
			Spec:       v1.AgentSignInSpec{Username: u.Name, Groups: []string{"system:authenticated", "web"}, Extra: map[string][]string{"scope": {"read"}}},
		}
		edit(&signIn.Spec)
		if err := api.Create(t.Context(), signIn, client.DryRunAll); claim == "the truth" {
			must(t, err)
		} else {
			holds(t, fmt.Sprint(claim, ": ", err), "only as yourself")
		}
	}
}

func TestATranscriptTakesItsOwnRight(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Run("a", v1.AgentRunSpec{Prompt: "go", Settings: harness.Script("echo confidential")})
	name, token := u.account("onlooker")
	onlooker := u.as(&clientcmdapi.AuthInfo{Token: token})
	u.Succeeds("a")

	onlooker.refused("is forbidden", "get")
	onlooker.refused("--role agentrun-gateway-access", "logs", "a")
	u.admit(name)
	const cause = "cannot get agentruns/transcript"
	onlooker.refused(cause, "logs", "a")
	onlooker.refused(cause, "logs", "no-such-run")

	u.grant(name, "view")
	holds(t, onlooker.do("get"), "a ", "Success")
	onlooker.refused(cause, "logs", "a")
	onlooker.refused(cause, "attach", "a")
	u.refused(cause, "logs", "a", "--as", name)
	onlooker.refused("is forbidden", "send", "a", "hello")
	onlooker.refused("is forbidden", "cancel", "a")
	holds(t, onlooker.do("doctor"), "warn  gateway", cause, "warn  rights", "get agentruns/snapshot", "create rolebinding")
}

func TestWaitingForAnEndingNeedsNoGateway(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	name, token := u.account("ci")
	u.grant(name, "edit")
	u.as(&clientcmdapi.AuthInfo{Token: token}).start("run", "go", "--wait", "--", "agentrun", "finish", "--failed", "no luck").
		exits(2, "waiting without the transcript", "ended with Error", "no luck")
}

func TestNoKeyGoesToAServerThatTheClusterDoesNotVouchFor(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	other := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server got a request") }))
	defer other.Close()
	u.refused("got no key", "logs", "a", "--gateway", other.URL, "--insecure-skip-tls-verify")
	u.refused("must be HOST:PORT", "logs", "a", "--gateway", "http://"+other.Listener.Addr().String())
}
