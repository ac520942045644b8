package forgeserver

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentrun.dev/agentrun/internal/system/egress"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/forgetest"
	"agentrun.dev/agentrun/test/gitserver"
)

// dialect is what sets one forge apart.
type dialect struct {
	// routes are ServeMux patterns.
	routes func(*Repository) map[string]handler
	sign   func(body []byte, secret string) http.Header
	// pages holds the path of an issue's page, and under true that of a pull request's.
	pages          map[bool]string
	precision      time.Duration
	sharedNumbers  bool
	keepsRevisions bool
}

// Call is a request to the API, with its answer.
type Call struct {
	*http.Request
	Sent, Answer gjson.Result
}

// object is a JSON object.
type object = map[string]any

// handler returns what to encode as JSON, a string to send as it is, or a refusal.
type handler func(*request) any

// refusal is an HTTP status.
type refusal int

const notFound = refusal(http.StatusNotFound)

type request struct {
	Call
	header   http.Header
	pageSize int
}

func (q *request) number(name string) int64 {
	number, _ := strconv.ParseInt(q.PathValue(name), 10, 64)
	return number
}

func (q *request) sent(name string) string { return q.Sent.Get(name).String() }

// page returns the part of a list that was asked for.
func (q *request) page(all []object) []object {
	number, _ := strconv.Atoi(q.FormValue("page"))
	start := min(max(number-1, 0)*q.pageSize, len(all))
	end := min(start+q.pageSize, len(all))
	if end < len(all) {
		q.header.Set("Link", fmt.Sprintf(`<%s?page=%d>; rel="next"`, q.URL.Path, max(number, 1)+1))
	}
	return append([]object{}, all[start:end]...)
}

// start serves a new repository at a host that its clients can reach, until the test ends.
func start(t testing.TB, host string, d dialect) *Repository {
	r := &Repository{t: t, git: gitserver.NewRepositories(t), dialect: d, PageSize: forgetest.PageSize}
	r.git.Create(fullName, map[string]string{"README.md": "An app.\n"})
	r.notePushes(forgetest.Writer)
	mux := http.NewServeMux()
	for pattern, handle := range d.routes(r) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, q *http.Request) { r.serve(w, q, handle) })
	}
	git := r.gitHandler()
	mux.Handle("/"+fullName+"/", git)
	mux.Handle("/"+fullName+".git/", git)

	address := host
	if net.ParseIP(host) == nil {
		address = ""
	}
	listener, err := net.Listen("tcp", address+":0")
	expect.NoError(t, err)
	r.origin = fmt.Sprint("http://", host, ":", listener.Addr().(*net.TCPAddr).Port)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}}
	server.Start()
	t.Cleanup(server.Close)
	return r
}

func (r *Repository) gitHandler() http.Handler {
	git := r.git.StartHTTPS(gitserver.Loopback, token)
	target, err := url.Parse(git.URL(fullName))
	expect.NoError(r.t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(git.CA))
	proxy := &httputil.ReverseProxy{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}, Rewrite: func(q *httputil.ProxyRequest) {
		q.Out.URL.Path = strings.TrimPrefix(strings.TrimPrefix(q.In.URL.Path, "/"+fullName), ".git")
		q.SetURL(target)
	}}
	return http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		defer r.lock()()
		if user, password, _ := q.BasicAuth(); user == "x-access-token" && r.app.accepts(password, q) {
			q.SetBasicAuth(user, token)
		}
		if egress.FullDuplex(proxy).ServeHTTP(w, q); strings.HasSuffix(q.URL.Path, "/git-receive-pack") {
			r.notePushes(forgetest.Agent)
		}
	})
}

func (r *Repository) serve(w http.ResponseWriter, q *http.Request, handle handler) {
	sent, _ := io.ReadAll(q.Body)
	defer r.lock()()
	asked := &request{Call{Request: q, Sent: gjson.ParseBytes(sent)}, w.Header(), r.PageSize}
	var answer any
	// GitHub names a repository in two parts of the path, and GitLab in one.
	switch name := strings.Trim(q.PathValue("owner")+"/"+q.PathValue("repo"), "/"); {
	case !r.admits(q):
		answer = refusal(http.StatusUnauthorized)
	case r.limited:
		w.Header().Set("Retry-After", "1")
		answer = refusal(http.StatusTooManyRequests)
	case name != "" && name != fullName:
		answer = notFound
	default:
		answer = handle(asked)
	}
	switch answer := answer.(type) {
	case refusal:
		http.Error(w, fmt.Sprintf(`{"message":%q}`, http.StatusText(int(answer))), int(answer))
	case string:
		_, _ = io.WriteString(w, answer)
	default:
		encoded, _ := json.Marshal(answer)
		if asked.Answer = gjson.ParseBytes(encoded); r.Observe != nil {
			r.Observe(asked.Call)
		}
		etag := fmt.Sprintf(`"%x"`, sha256.Sum256(append(encoded, w.Header().Get("Link")...)))
		if w.Header().Set("ETag", etag); q.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		_, _ = w.Write(encoded)
	}
}

// collect converts the items that keep takes.
func collect[T any](items []T, keep func(T) bool, convert func(T) object) []object {
	var converted []object
	for _, item := range items {
		if keep(item) {
			converted = append(converted, convert(item))
		}
	}
	return converted
}

// matches applies the filters that both forges' lists have. An empty one takes all.
func (t *topic) matches(onlyOpen bool, label, since string) bool {
	from, _ := time.Parse(time.RFC3339, since)
	return (t.Open || !onlyOpen) && (label == "" || t.HasLabel(label)) && !t.UpdatedAt.Before(from)
}

func (r *Repository) jobLog(q *request) any {
	for _, c := range r.checks {
		if c.job && c.id == q.number("job_id") {
			return c.log
		}
	}
	return notFound
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
