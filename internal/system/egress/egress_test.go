package egress_test

import (
	"encoding/pem"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http/httpproxy"

	"agentrun.dev/agentrun/internal/manager/pki"
	"agentrun.dev/agentrun/internal/system/egress"
)

type environment map[string]string

func (e environment) get(name string) string { return e[name] }

func TestWhichRequestsGoThroughTheProxy(t *testing.T) {
	for _, given := range []environment{
		{"HTTPS_PROXY": "http://proxy.example:3128", "NO_PROXY": ".corp.example,10.1.0.0/16"},
		{"http_proxy": " proxy.example:3128\r\n", "no_proxy": " .corp.example, 10.1.0.0/16,\n"},
	} {
		given["KUBERNETES_SERVICE_HOST"] = "10.96.0.1"
		proxy, err := egress.ProxyFrom(given.get)
		if err != nil {
			t.Fatal(err)
		}
		env := environment{}
		for _, variable := range proxy.Variables() {
			env[variable.Name] = variable.Value
		}
		choose := (&httpproxy.Config{HTTPProxy: env["http_proxy"], HTTPSProxy: env["HTTPS_PROXY"], NoProxy: env["no_proxy"]}).ProxyFunc()
		for target, proxied := range map[string]bool{
			"https://model.example": true, "http://packages.example": true,
			"https://10.96.0.1:443": false, "https://agentrun-gateway.agentrun-system.svc": false,
			"http://llm.ai.svc.cluster.local:8000": false, "https://git.corp.example": false, "http://10.1.2.3": false,
		} {
			address, _ := url.Parse(target)
			if through, err := choose(address); err != nil || (through != nil) != proxied || proxied && through.Host != "proxy.example:3128" {
				t.Errorf("with %q, %s goes through %v (%v)", given, target, through, err)
			}
		}
	}
}

func TestWithoutAProxyNothingIsSet(t *testing.T) {
	proxy, err := egress.ProxyFrom(environment{"NO_PROXY": "a", "HTTPS_PROXY": " "}.get)
	if err != nil || proxy.Variables() != nil || proxy.Secrets() != nil {
		t.Errorf("got %v, %v", proxy.Variables(), err)
	}
}

func TestABadProxyIsRefusedWithoutShowingItsPassword(t *testing.T) {
	for _, text := range []string{"ftp://me:hunter2@proxy", "http://me:hunter2@", "http://me:hunter2/x@proxy", "http://me:12#hunter2@proxy", "http://me:hunter2@proxy:port"} {
		_, err := egress.ProxyFrom(environment{"HTTPS_PROXY": text}.get)
		if err == nil || !strings.Contains(err.Error(), "HTTPS_PROXY") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("with %s got %v", text, err)
		}
	}
}

func TestTheProxysPasswordIsASecretInBothSpellings(t *testing.T) {
	proxy, err := egress.ProxyFrom(environment{"HTTPS_PROXY": "http://me:p%40ssword@proxy"}.get)
	if want := []string{"//me:p%40ssword@", "p@ssword"}; err != nil || !slices.Equal(proxy.Secrets(), want) {
		t.Errorf("got %q, %v", proxy.Secrets(), err)
	}
}

func newCA(t *testing.T) (certificate, key string) {
	t.Helper()
	certificatePEM, keyPEM, err := pki.NewCA(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return string(certificatePEM), string(keyPEM)
}

func folder(t *testing.T, texts ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i, text := range texts {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".crt")), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestABundleIsTheSameHoweverItIsWritten(t *testing.T) {
	a, _ := newCA(t)
	b, _ := newCA(t)
	public, _ := newCA(t)
	t.Setenv("SSL_CERT_FILE", filepath.Join(folder(t, public), "0.crt"))
	for name, texts := range map[string][]string{
		"one file":         {a + b},
		"two files":        {a, strings.TrimSpace(b)},
		"from Windows":     {strings.ReplaceAll("\uFEFF"+a+"\uFEFF"+b, "\n", "\r\n")},
		"indented":         {strings.ReplaceAll("# Société\n"+a+b, "\n", " \n  ")},
		"twice":            {a + a, b},
		"with public ones": {public + a + b},
	} {
		if got, err := egress.ReadBundle(folder(t, texts...)); err != nil || got != a+b {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	for _, dir := range []string{"", folder(t)} {
		if got, err := egress.ReadBundle(dir); err != nil || got != "" {
			t.Errorf("from no files got %q, %v", got, err)
		}
	}
}

func TestABadBundleIsRefusedWithItsFault(t *testing.T) {
	certificate, key := newCA(t)
	block, _ := pem.Decode([]byte(certificate))
	var many string
	for len(many) <= 64<<10 {
		another, _ := newCA(t)
		many += another
	}
	for want, text := range map[string]string{
		"PRIVATE KEY":        certificate + key,
		"-inform der":        string(block.Bytes),
		"no PEM certificate": "",
		"cut short":          certificate + certificate[:200],
		"at most 64":         many,
	} {
		if _, err := egress.ReadBundle(folder(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTrustAddsToWhatEachProgramTrustsAlready(t *testing.T) {
	dir := folder(t, "system", "node")
	t.Setenv("TMPDIR", t.TempDir())
	for _, name := range []string{"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO"} {
		t.Setenv(name, "")
	}
	t.Setenv("SSL_CERT_FILE", filepath.Join(dir, "0.crt"))
	t.Setenv("NODE_EXTRA_CA_CERTS", filepath.Join(dir, "1.crt"))
	if err := egress.Trust("company", t.TempDir()); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"SSL_CERT_FILE": "system\ncompany", "CURL_CA_BUNDLE": "system\ncompany", "NODE_EXTRA_CA_CERTS": "node\ncompany", "GIT_SSL_CAINFO": "",
	} {
		if got, _ := os.ReadFile(os.Getenv(name)); string(got) != want {
			t.Errorf("%s names a file with %q, want %q", name, got, want)
		}
	}
}
