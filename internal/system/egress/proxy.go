// Package egress holds how the manager and its workers reach what is outside the cluster:
// through which HTTP proxy, and trusting which further CAs.
package egress

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"
)

// alwaysDirect are the pod itself, the cluster's Services, and where clouds hand out credentials.
var alwaysDirect = []string{
	"localhost", "127.0.0.1", "::1", ".svc", ".cluster.local",
	"169.254.169.254", "169.254.170.23", "metadata.google.internal",
}

// Variable is one entry of an environment.
type Variable struct{ Name, Value string }

// Proxy says which requests go through an HTTP proxy. Its zero value is no proxy.
type Proxy struct {
	http, https *url.URL
	direct      []string
}

// ProxyFrom reads the usual variables. Either HTTPS_PROXY or HTTP_PROXY alone serves for both.
func ProxyFrom(getenv func(string) string) (Proxy, error) {
	get := func(name string) string {
		return strings.TrimSpace(cmp.Or(getenv(name), getenv(strings.ToLower(name))))
	}
	proxy, err := NewProxy(get("HTTP_PROXY"), get("HTTPS_PROXY"))
	if proxy.https == nil {
		return Proxy{}, err
	}
	listed := strings.Fields(strings.ReplaceAll(get("NO_PROXY")+","+getenv("KUBERNETES_SERVICE_HOST"), ",", " "))
	for _, host := range slices.Concat(listed, alwaysDirect) {
		if !slices.Contains(proxy.direct, host) {
			proxy.direct = append(proxy.direct, host)
		}
	}
	return proxy, nil
}

// NewProxy returns the proxy with these URLs, either of which may be empty.
func NewProxy(httpURL, httpsURL string) (Proxy, error) {
	http, httpErr := parseProxy("HTTP_PROXY", httpURL)
	https, httpsErr := parseProxy("HTTPS_PROXY", httpsURL)
	if err := errors.Join(httpErr, httpsErr); err != nil {
		return Proxy{}, err
	}
	return Proxy{http: cmp.Or(http, https), https: cmp.Or(https, http)}, nil
}

// SecretURLs returns the proxy's URLs if either holds a credential, and else nothing.
func (p Proxy) SecretURLs() (httpURL, httpsURL string) {
	if p.https == nil || p.http.User == nil && p.https.User == nil {
		return "", ""
	}
	return p.http.String(), p.https.String()
}

// Public returns the proxy as any program may know it: one that has a credential gives way to its Relay at address.
func (p Proxy) Public(address string) Proxy {
	if _, secret := p.SecretURLs(); secret != "" {
		relay := &url.URL{Scheme: "http", Host: address}
		p.http, p.https = relay, relay
	}
	return p
}

func parseProxy(name, text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" ||
		strings.Trim(address.Path, "/")+address.RawQuery+address.Fragment != "" {
		// Neither the text nor the parser's error is quoted: they may hold a password.
		return nil, errors.New(name + " must be a URL such as http://proxy.example.com:3128, with any user and password percent-encoded")
	}
	return address, nil
}

// Variables returns the environment that puts the proxy to use. Programs differ in the case that they read.
func (p Proxy) Variables() []Variable {
	if p.https == nil {
		return nil
	}
	// Node's fetch ignores the others without this one.
	variables := []Variable{{"NODE_USE_ENV_PROXY", "1"}}
	for _, v := range []Variable{{"HTTP_PROXY", p.http.String()}, {"HTTPS_PROXY", p.https.String()}, {"NO_PROXY", strings.Join(p.direct, ",")}} {
		variables = append(variables, v, Variable{strings.ToLower(v.Name), v.Value})
	}
	return variables
}

// Secrets returns the proxy's password in the forms that a program may print.
func (p Proxy) Secrets() []string {
	var secrets []string
	for _, address := range slices.Compact([]*url.URL{p.http, p.https}) {
		if address == nil {
			continue
		}
		if password, _ := address.User.Password(); password != "" {
			secrets = append(secrets, "//"+address.User.String()+"@", password)
		}
	}
	return secrets
}
