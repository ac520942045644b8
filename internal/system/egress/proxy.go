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
	http, httpErr := parseProxy("HTTP_PROXY", get("HTTP_PROXY"))
	https, httpsErr := parseProxy("HTTPS_PROXY", get("HTTPS_PROXY"))
	if err := errors.Join(httpErr, httpsErr); err != nil || http == nil && https == nil {
		return Proxy{}, err
	}
	proxy := Proxy{http: cmp.Or(http, https), https: cmp.Or(https, http)}
	listed := strings.Fields(strings.ReplaceAll(get("NO_PROXY")+","+getenv("KUBERNETES_SERVICE_HOST"), ",", " "))
	for _, host := range slices.Concat(listed, alwaysDirect) {
		if !slices.Contains(proxy.direct, host) {
			proxy.direct = append(proxy.direct, host)
		}
	}
	return proxy, nil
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
