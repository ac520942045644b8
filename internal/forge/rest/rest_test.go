package rest_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/forgetest"
)

func serve(t *testing.T, handler http.HandlerFunc) (client *rest.Client, requests *int) {
	requests = new(0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		*requests++
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return rest.New(server.URL, forgetest.Options(t, server.URL+"/team/app", "made-up-token")), requests
}

func TestNoRequestIsMadeDuringARateLimit(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		header http.Header
		wait   time.Duration
	}{
		"Retry-After":           {http.StatusForbidden, http.Header{"Retry-After": {"120"}}, 2 * time.Minute},
		"a quota that is spent": {http.StatusForbidden, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {fmt.Sprint(time.Now().Unix() + 600)}}, 10 * time.Minute},
		"429 alone":             {http.StatusTooManyRequests, nil, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			client, requests := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				for key, values := range c.header {
					w.Header()[key] = values
				}
				w.WriteHeader(c.status)
			})
			for range 2 {
				_, err := rest.Get[int](t.Context(), client, "/")
				if limit, ok := errors.AsType[*forge.RateLimitError](err); !ok || time.Until(limit.Until).Round(time.Minute) != c.wait {
					t.Errorf("got %v, want a limit for %s", err, c.wait)
				}
			}
			expect.Equal(t, "requests", *requests, 1)
		})
	}
}

func TestAListThatHasNotChangedComesFromTheCacheWithAllItsPages(t *testing.T) {
	var sent int
	client, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		page := r.URL.Query().Get("page")
		if r.Header.Get("If-None-Match") == page {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		if sent++; page == "1" {
			w.Header().Set("Link", `<https://internal.invalid/?page=2>; rel="next"`)
		}
		w.Header().Set("ETag", page)
		fmt.Fprintf(w, "[%s]", page)
	})
	for range 2 {
		items, err := rest.List[int](t.Context(), client, "/")
		expect.NoError(t, err)
		expect.Equal(t, "the items", items, []int{1, 2})
	}
	expect.Equal(t, "pages sent", sent, 2)
}

func TestARedirectGetsNoTokenAndNoWrite(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, strings.Repeat("x", 3*forge.MaxLogBytes), "end", r.Header.Get("Authorization"))
	}))
	t.Cleanup(other.Close)
	client, _ := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL, http.StatusFound) })
	log, err := client.Tail(t.Context(), "/")
	expect.NoError(t, err)
	expect.Equal(t, "the log", log, strings.Repeat("x", forge.MaxLogBytes-3)+"end")
	_, err = rest.Send[struct{}](t.Context(), client, http.MethodPost, "/", 1)
	expect.Text(t, "the error", fmt.Sprint(err), "302")
}
