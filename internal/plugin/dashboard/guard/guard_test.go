package guard

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const (
	host   = "127.0.0.1:7378"
	origin = "http://" + host
)

func ask(handler http.Handler, method, host string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, "/", nil)
	request.Host = host
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response
}

var welcome = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})

func TestOnlyTheSitesOwnNameAndPagesAreAnswered(t *testing.T) {
	upgrade := []string{"Connection", "Upgrade", "Upgrade", "websocket"}
	for name, tt := range map[string]struct {
		method, host string
		headers      []string
		want         int
	}{
		"a plain read":                  {"GET", host, nil, 200},
		"a read by the other name":      {"GET", "localhost:7378", nil, 200},
		"a write from its own page":     {"POST", host, []string{"Origin", origin}, 200},
		"a socket from its own page":    {"GET", host, append(upgrade, "Origin", origin), 200},
		"another host name":             {"GET", "example.test:7378", nil, 403},
		"a name that only begins so":    {"GET", "localhost.example.test:7378", nil, 403},
		"another host and its origin":   {"POST", "example.test:7378", []string{"Origin", "http://example.test:7378"}, 403},
		"another port":                  {"GET", "127.0.0.1:80", nil, 403},
		"a read from another site":      {"GET", host, []string{"Origin", "https://example.test"}, 403},
		"a write from another port":     {"POST", host, []string{"Origin", "http://127.0.0.1:3000"}, 403},
		"a write from a sandboxed page": {"POST", host, []string{"Origin", "null"}, 403},
		"a write without an origin":     {"POST", host, nil, 403},
		"a socket without an origin":    {"GET", host, upgrade, 403},
	} {
		t.Run(name, func(t *testing.T) {
			if got := ask(New("7378", nil).Site(welcome), tt.method, tt.host, tt.headers...).Code; got != tt.want {
				t.Errorf("status %d, want %d", got, tt.want)
			}
		})
	}
}

func TestEveryAnswerForbidsInlineAndForeignContent(t *testing.T) {
	for _, host := range []string{host, "example.test"} {
		policy := ask(New("7378", nil).Site(welcome), "GET", host).Header().Get("Content-Security-Policy")
		for _, want := range []string{"default-src 'none';", "script-src 'self';", "style-src 'self';", "img-src 'self';", "frame-ancestors 'none';"} {
			if !strings.Contains(policy, want) {
				t.Errorf("the policy for %s lacks %s: %s", host, want, policy)
			}
		}
	}
}

func TestAKeyBuysTheTokenOnce(t *testing.T) {
	var next string
	g := New("7378", func(key string) { next = key })
	signIn := func(key string) *httptest.ResponseRecorder {
		return ask(http.HandlerFunc(g.SignIn), "POST", host, "Authorization", "Bearer "+key)
	}
	first := g.Key()
	token := signIn(first).Body.String()
	for name, key := range map[string]string{"a used key": first, "no key": "", "the token": token} {
		if code := signIn(key).Code; code != http.StatusUnauthorized {
			t.Errorf("%s got status %d", name, code)
		}
	}
	if got := signIn(next).Body.String(); got != token {
		t.Errorf("the next key bought %q, want the token", got)
	}

	for name, tt := range map[string]struct {
		headers []string
		want    int
	}{
		"the token":               {[]string{"Authorization", "Bearer " + token}, 200},
		"the token as a protocol": {[]string{"Sec-WebSocket-Protocol", "agentrun, " + token}, 200},
		"nothing":                 {nil, 401},
		"a part of the token":     {[]string{"Authorization", "Bearer " + token[:10]}, 401},
		"a key":                   {[]string{"Authorization", "Bearer " + g.Key()}, 401},
		"the token as a cookie":   {[]string{"Cookie", "token=" + token}, 401},
		"an earlier token":        {[]string{"Authorization", "Bearer " + New("7378", nil).token}, 401},
	} {
		if got := ask(g.SignedIn(welcome), "GET", host, tt.headers...).Code; got != tt.want {
			t.Errorf("%s got status %d, want %d", name, got, tt.want)
		}
	}
}
