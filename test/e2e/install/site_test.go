//go:build e2e

package install

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/egress"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/gitserver"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/mcpserver"
	"agentrun.dev/agentrun/test/modelserver"
	"agentrun.dev/agentrun/test/s3server"
)

const outsideURL = "https://" + outsideHost

// site is the operator in a namespace of its own, behind a company's proxy, with assigned UIDs.
type site struct {
	*company
	release      release
	operator, ns *harness.Namespace
}

func newSite(t *testing.T) site {
	s := site{release: newRelease(t), operator: harness.NewForOutages(t), ns: harness.NewForOutages(t)}
	s.company = newCompany(t, s.ns.Cluster)
	s.assignUIDs(s.operator, s.ns)
	return s
}

func (s site) install(values ...string) {
	ca := filepath.Join(s.t.TempDir(), "ca.crt")
	expect.NoError(s.t, os.WriteFile(ca, s.ca, 0o600))
	values = append(values, "proxy.url="+s.proxyURL, "clusterAssignsUID=true", "image.pullSecrets={registry}", "namespaces={"+s.ns.Name+"}")
	s.release.helmInstall(s.operator.Name, s.release.chart(), slices.Concat(takeOver, []string{"--set-file", "caBundle=" + ca, "--set", strings.Join(values, ",")})...)
}

// publish puts a path of one of this process's servers outside, and returns its URL there.
func (s site) publish(address, ca string) string {
	target, err := url.Parse(address)
	expect.NoError(s.t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ca))
	host := "127.0.0.1:" + target.Port()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: host})
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	s.outside.Handle(target.Path+"/", egress.FullDuplex(proxy))
	return outsideURL + target.Path
}

func TestOperatorAndWorkersFitACompanysCluster(t *testing.T) {
	s := newSite(t)
	ns := s.ns

	var notified atomic.Bool
	s.outside.HandleFunc("/hook", func(http.ResponseWriter, *http.Request) { notified.Store(true) })
	s.operator.Secret("agentrun-notifications", map[string]string{"receivers.yaml": "receivers: [{name: chat, type: Slack, url: '" + outsideURL + "/hook'}]"})
	s.install()

	repositories := gitserver.NewRepositories(t)
	repositories.Create("app", map[string]string{"README": "An app.\n"})
	git := repositories.StartHTTPS(gitserver.Loopback, "made-up-git-token")
	ns.Secret("git", map[string]string{"token": "made-up-git-token"})

	s.outside.Handle("/mcp", mcpserver.Docs())

	model := ns.Model(modelserver.Anthropic, modelserver.Steps(
		modelserver.Call("docs__search", `{"page":"outside"}`).Call("shell", modelserver.JSON(map[string]string{"command": `set -e
			echo "uid $(id -u), proxy $HTTPS_PROXY"; touch ~/writable; ssh -G -T host | grep ^userknownhostsfile
			cd app; git commit -q --allow-empty -m pushed; git push -q`})),
		modelserver.Say("Done.")))
	model.Spec.BaseURL = s.publish(model.Spec.BaseURL, "")
	spec := v1.AgentRunSpec{Prompt: "Begin.", Settings: model.Settings()}
	spec.MCPServers = []v1.MCPServer{{Name: "docs", URL: outsideURL + "/mcp"}}
	spec.Workspace = &v1.Workspace{
		Repositories: []v1.Repository{{URL: s.publish(git.URL("app"), git.CA), SecretName: "git", Push: []string{"main"}}},
		Setup:        []string{"git -C app fetch"},
	}
	ns.Run("a", spec)
	// The admission policy must know the manager in its new namespace, to let it name a sender.
	family := harness.Script(`case $AGENTRUN_PARENT/$AGENTRUN_TURN in
		/1) agentrun spawn child go; agentrun wait ;;
		/*) agentrun finish "$(cat)" ;;
		*) agentrun send parent "sent by $(id -u)" ;;
	esac`)
	family.Image = harness.UserImage
	ns.Run("b", v1.AgentRunSpec{Prompt: "Begin.", Settings: family})

	run := ns.Succeeds("a")
	results := model.Request(2).Last().Text()
	expect.Text(t, "the tools' results", results, "search did outside", fmt.Sprint("uid ", assignedUID), "proxy http://"+workerenv.ProxyAddress, "/home/agent/.ssh/known_hosts")
	expect.NoText(t, "the tools' results, or the pod", results+modelserver.JSON(ns.Pod(run)), "made-up-proxy", secret.Mask)
	expect.Equal(t, "the last commit", repositories.Git("app", "log", "-1", "--format=%s"), "pushed")
	expect.Equal(t, "the pull Secrets", ns.Pod(run).Spec.ImagePullSecrets, []corev1.LocalObjectReference{{Name: "registry"}})
	expect.Text(t, "what the parent heard", ns.Succeeds("b").Status.Result, fmt.Sprint("sent by ", assignedUID))
	ns.Eventually("the manager has notified", notified.Load)
	expect.Equal(t, "other requests to the proxy", s.strayRequests(), nil)
}

func TestOperatorReachesItsBucketThroughTheProxy(t *testing.T) {
	bucket := s3server.Start(t, harness.Hack(t, "seaweedfs.sh"))
	s := newSite(t)
	storeURL, endpoint, _ := strings.Cut(bucket.DirectURL(), "endpoint=")
	variables := s3server.Env()
	variables["STORE_URL"] = storeURL + "endpoint=" + s.publish(endpoint, "")
	s.operator.Secret("bucket", variables)
	s.install("store.bucketSecret=bucket")

	s.ns.Kubectl("apply", "-f", s.release.file("demo.yaml"))
	s.ns.Succeeds("audit")
	expect.Equal(t, "other requests to the proxy", s.strayRequests(), nil)
}
