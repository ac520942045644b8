package egress_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/system/egress"
	"agentrun.dev/agentrun/test/expect"
)

func TestTheRelayAddsThePasswordAndNeverShowsIt(t *testing.T) {
	credential := base64.StdEncoding.EncodeToString([]byte("me:made up@word"))
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "tunnelled") }))
	defer site.Close()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic "+credential:
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method == http.MethodTrace:
			_ = r.Write(w)
		case strings.HasPrefix(r.Host, "denied.test"):
			w.Header().Set("X-Squid-Error", "ERR_ACCESS_DENIED 0")
			w.WriteHeader(http.StatusForbidden)
			_ = r.Header.Write(w)
		case r.Method == http.MethodConnect:
			server, err := net.Dial("tcp", site.Listener.Addr().String())
			if err != nil {
				return
			}
			client, _, _ := http.NewResponseController(w).Hijack()
			defer client.Close()
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			go func() {
				defer server.Close()
				_, _ = io.Copy(server, client)
			}()
			_, _ = io.Copy(client, server)
		default:
			fmt.Fprint(w, "fetched ", r.URL)
		}
	}))
	defer upstream.Close()
	proxy, err := egress.ProxyFrom(func(name string) string {
		return map[string]string{"HTTPS_PROXY": "http://me:made%20up%40word@" + upstream.Listener.Addr().String()}[name]
	})
	if err != nil {
		t.Fatal(err)
	}
	relay := httptest.NewServer(proxy.Relay())
	defer relay.Close()
	client := site.Client()
	client.Transport.(*http.Transport).Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: relay.Listener.Addr().String()})

	for _, c := range []struct{ rule, method, url, want string }{
		{"HTTPS is tunnelled", http.MethodGet, site.URL, "200 tunnelled"},
		{"plain HTTP is passed on", http.MethodGet, "http://site.test/a?b", "200 fetched http://site.test/a?b"},
		{"a request cannot be reflected", http.MethodTrace, "http://site.test/", "400 "},
		{"an error page is left out", http.MethodGet, "http://denied.test/", "403 "},
		{"a refused tunnel keeps its status", http.MethodGet, "https://denied.test/", "Forbidden"},
	} {
		t.Run(c.rule, func(t *testing.T) {
			request, _ := http.NewRequestWithContext(t.Context(), c.method, c.url, nil)
			response, err := client.Do(request)
			got := fmt.Sprint(err)
			if err == nil {
				defer response.Body.Close()
				body, _ := io.ReadAll(response.Body)
				got = fmt.Sprintf("%d %s", response.StatusCode, body)
			}
			if !strings.Contains(got, c.want) || strings.Contains(got, credential) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestTheRelayPassesOnAnAnswerThatBeginsBeforeTheRequestHasEnded(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		expect.NoError(t, errors.Join(control.EnableFullDuplex(), control.Flush()))
		_, _ = io.Copy(w, r.Body)
	}))
	defer upstream.Close()
	proxy, err := egress.NewProxy(upstream.URL, upstream.URL)
	expect.NoError(t, err)
	relay := httptest.NewServer(proxy.Relay())
	defer relay.Close()
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: relay.Listener.Addr().String()})}}

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	body, sender := io.Pipe()
	context.AfterFunc(ctx, func() { _ = sender.Close() })
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://site.test/", io.MultiReader(strings.NewReader("before, "), body))
	response, err := client.Do(request)
	expect.NoError(t, err)
	defer response.Body.Close()
	fmt.Fprint(sender, "and after")
	expect.NoError(t, sender.Close())
	echo, err := io.ReadAll(response.Body)
	expect.NoError(t, err)
	expect.Equal(t, "the answer", string(echo), "before, and after")
}
