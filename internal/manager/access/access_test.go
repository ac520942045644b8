package access

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"math/big"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/asn1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	clocktesting "k8s.io/utils/clock/testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type signed struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

// sign makes a client certificate, or without a parent a root.
func sign(t *testing.T, parent *signed, edit func(*x509.Certificate)) *signed {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "ann", Organization: []string{"web"}},
		NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}, BasicConstraintsValid: true,
	}
	if edit(template); parent == nil {
		parent = &signed{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Certificate, key.Public(), parent.key)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	return &signed{certificate, key}
}

func asItIs(*x509.Certificate) {}
func asCA(c *x509.Certificate) { c.IsCA, c.Subject = true, pkix.Name{CommonName: rand.Text()} }

// apiServer accepts the token "good", and grants everything unless it is told otherwise.
type apiServer struct {
	gate  *Gate
	clock *clocktesting.FakeClock
	ca    *signed

	mu       sync.Mutex
	denies   bool
	statuses map[string]int
	requests map[string]int
	asked    authorizationv1.SubjectAccessReviewSpec
}

func newAPIServer(t *testing.T) *apiServer {
	a := &apiServer{clock: clocktesting.NewFakeClock(time.Now()), ca: sign(t, nil, asCA), requests: map[string]int{}}
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	var err error
	a.gate, err = newGate(&rest.Config{Host: server.URL, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}}, a.clock)
	must(t, err)
	return a
}

func (a *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	resource := path.Base(r.URL.Path)
	if a.requests[resource]++; a.statuses[resource] != 0 {
		w.WriteHeader(a.statuses[resource])
		return
	}
	w.Header().Set("Content-Type", "application/json")
	in, out := json.NewDecoder(r.Body), json.NewEncoder(w)
	switch resource {
	case "tokenreviews":
		var review authenticationv1.TokenReview
		if in.Decode(&review) == nil && review.Spec.Token == "good" && len(review.Spec.Audiences) == 0 {
			review.Status = authenticationv1.TokenReviewStatus{Authenticated: true, User: caller{
				Username: "bo", UID: "7", Groups: []string{"ci", "system:authenticated"}, Extra: map[string]authenticationv1.ExtraValue{"scope": {"read"}}}}
		}
		_ = out.Encode(review)
	case "subjectaccessreviews":
		var review authorizationv1.SubjectAccessReview
		review.Status.Allowed = in.Decode(&review) == nil && !a.denies
		a.asked = review.Spec
		_ = out.Encode(review)
	case clientCAConfigMap:
		pem, _ := cert.EncodeCertificates(a.ca.Certificate)
		_ = out.Encode(corev1.ConfigMap{Data: map[string]string{clientCAKey: string(pem)}})
	}
}

// read asks for a transcript, and returns the refusal, if there is one.
func (a *apiServer) read(header http.Header, chain ...*signed) string {
	request, response := httptest.NewRequest(http.MethodPost, "/", nil), httptest.NewRecorder()
	request.Header, request.TLS = header.Clone(), &tls.ConnectionState{}
	for _, certificate := range chain {
		request.TLS.PeerCertificates = append(request.TLS.PeerCertificates, certificate.Certificate)
	}
	a.gate.Admit(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := a.gate.Authorize(r.Context(), Right{Verb: "get", Subresource: "transcript", Namespace: "web", Name: "a"}); err != nil {
			_ = connect.NewErrorWriter().Write(w, r, err)
		}
	})).ServeHTTP(response, request)
	return response.Body.String()
}

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

func TestACallerIsWhoTheAPIServerWouldSay(t *testing.T) {
	a := newAPIServer(t)
	intermediate, stranger := sign(t, a.ca, asCA), sign(t, sign(t, nil, asCA), asItIs)
	withUIDs := func(uids ...string) []*signed {
		return []*signed{sign(t, a.ca, func(c *x509.Certificate) {
			for _, uid := range uids {
				c.Subject.ExtraNames = append(c.Subject.ExtraNames, pkix.AttributeTypeAndValue{Type: asn1.X509UID(), Value: uid})
			}
		})}
	}
	as := bearer("good")
	as.Set("Impersonate-User", "system:serviceaccount:web:ci")
	const ann, bo, nobody = "ann  web,system:authenticated", "bo 7 ci,system:authenticated", ""
	for name, c := range map[string]struct {
		header http.Header
		chain  []*signed
		want   string
	}{
		"a token":                            {bearer("good"), nil, bo},
		"a certificate":                      {nil, withUIDs(), ann},
		"a certificate with a UID":           {nil, withUIDs("9"), "ann 9 web,system:authenticated"},
		"a certificate with its issuer":      {nil, []*signed{sign(t, intermediate, asItIs), intermediate}, ann},
		"a certificate comes before a token": {bearer("good"), withUIDs(), ann},
		"a token after a bad certificate":    {bearer("good"), []*signed{stranger}, bo},
		"an account that is impersonated": {as, nil,
			"system:serviceaccount:web:ci  system:serviceaccounts,system:serviceaccounts:web,system:authenticated"},
		"no credential":            {nil, nil, nobody},
		"a bad token":              {bearer("bad"), nil, nobody},
		"a token as a password":    {http.Header{"Authorization": {"Basic good"}}, nil, nobody},
		"another CA's certificate": {nil, []*signed{stranger, a.ca}, nobody},
		"two UIDs":                 {nil, withUIDs("1", "2"), nobody},
		"an expired certificate":   {nil, []*signed{sign(t, a.ca, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) })}, nobody},
		"a server's certificate":   {nil, []*signed{sign(t, a.ca, func(c *x509.Certificate) { c.ExtKeyUsage[0] = x509.ExtKeyUsageServerAuth })}, nobody},
		"no common name":           {nil, []*signed{sign(t, a.ca, func(c *x509.Certificate) { c.Subject.CommonName = "" })}, nobody},
	} {
		t.Run(name, func(t *testing.T) {
			a.clock.Step(answerLifetime)
			got := a.read(c.header, c.chain...)
			if got == "" {
				got = a.asked.User + " " + a.asked.UID + " " + strings.Join(a.asked.Groups, ",")
			} else if strings.Contains(got, `"unauthenticated"`) {
				got = nobody
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestManyCallsShareOneReviewOfAllThatIsKnown(t *testing.T) {
	a := newAPIServer(t)
	var calls sync.WaitGroup
	for range 50 {
		calls.Go(func() { a.read(bearer("good")) })
	}
	calls.Wait()
	if diff := cmp.Diff(map[string]int{"tokenreviews": 1, "subjectaccessreviews": 1}, a.requests); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(authorizationv1.SubjectAccessReviewSpec{
		User: "bo", UID: "7", Groups: []string{"ci", "system:authenticated"}, Extra: map[string]authorizationv1.ExtraValue{"scope": {"read"}},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "get", Group: "agentrun.dev", Version: "v1", Resource: "agentruns", Subresource: "transcript", Namespace: "web", Name: "a"},
	}, a.asked); diff != "" {
		t.Error(diff)
	}
}

func TestAGrantWorksAtOnceAndAWithdrawalSoon(t *testing.T) {
	a := newAPIServer(t)
	for i, step := range []struct {
		denies  bool
		after   time.Duration
		refused bool
	}{{true, 0, true}, {false, 0, false}, {true, answerLifetime - time.Second, false}, {true, time.Second, true}} {
		a.denies = step.denies
		a.clock.Step(step.after)
		if got := a.read(bearer("good")); strings.Contains(got, "permission_denied") != step.refused {
			t.Errorf("step %d: got %q", i, got)
		}
	}
}

func TestAReviewThatFailsIsNeitherAGrantNorARefusal(t *testing.T) {
	for _, resource := range []string{clientCAConfigMap, "tokenreviews", "subjectaccessreviews"} {
		a, stranger := newAPIServer(t), sign(t, nil, asItIs)
		a.statuses = map[string]int{resource: http.StatusServiceUnavailable}
		if got := a.read(bearer("good"), stranger); !strings.Contains(got, `"unavailable"`) {
			t.Errorf("without %s: got %q", resource, got)
		}
		a.statuses = nil
		if got := a.read(bearer("good"), stranger); got != "" {
			t.Errorf("with %s back: got %q", resource, got)
		}
	}
}

func TestWithoutTheClientCAOnlyTokensWork(t *testing.T) {
	a := newAPIServer(t)
	a.statuses = map[string]int{clientCAConfigMap: http.StatusForbidden}
	certificate := sign(t, a.ca, asItIs)
	if got := a.read(nil, certificate); !strings.Contains(got, "so use a token") {
		t.Errorf("got %q", got)
	}
	if got := a.read(bearer("good"), certificate); got != "" {
		t.Errorf("got %q", got)
	}
}
