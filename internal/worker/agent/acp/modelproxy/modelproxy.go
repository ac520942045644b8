// Package modelproxy stands between an agent and its model, on the loopback
// address. It adds the real key and the headers, counts usage, and lets the worker decide when a
// request may go on.
package modelproxy

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxRequestBytes is above what any provider takes.
const maxRequestBytes = 128 << 20

// The agent's commands can reach the proxy too, so it serves only what an agent
// needs, and none of a provider's account, file or batch APIs.
var (
	generating = regexp.MustCompile(`^/(v1/messages|responses(/compact)?|chat/completions|v1(alpha|beta)?/models/[-\w.]+:(streamG|g)enerateContent)$`)
	counting   = regexp.MustCompile(`^/(v1/messages/count_tokens|v1(alpha|beta)?/models/[-\w.]+:countTokens)$`)
)

var geminiPath = regexp.MustCompile(`/models/(.+):(stream)?`)

var keyHeaders = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key"}

// Call is a request for an answer of a model, which waits for Admit or End.
type Call struct {
	// Main is false for a request to another model than the run's, as for a title.
	Main     bool
	admitted chan bool
}

// Admit sends the request on.
func (c Call) Admit() { c.admitted <- true }

// End answers with LastWord, or with an error if the request is not for a stream.
func (c Call) End() { c.admitted <- false }

// Proxy is a running proxy.
type Proxy struct {
	// URL and Token stand in for the provider's base URL and the key.
	URL, Token string
	// Calls must be taken for any request to go on, so that a run at rest makes none.
	Calls chan Call
	meter

	config    *pb.ModelConfig
	upstream  *url.URL
	authorize func(*http.Request) error
	masker    *secret.Masker
	transport *http.Transport
	server    *http.Server
}

// Start starts a proxy for a model. The masker must know the secrets.
func Start(config *pb.ModelConfig, secrets secret.Variables, masker *secret.Masker) (*Proxy, error) {
	upstream, err := url.Parse(cmp.Or(config.GetBaseUrl(), providerURL(config.GetApi())))
	if err != nil {
		return nil, errors.New("model.baseURL must be an http or https URL")
	}
	authorize, err := model.Authorizer(config, secrets)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		URL: "http://" + listener.Addr().String(), Token: "agentrun-" + rand.Text(), Calls: make(chan Call),
		config: config, upstream: upstream, authorize: authorize, masker: masker,
		transport: http.DefaultTransport.(*http.Transport).Clone(),
	}
	p.server = &http.Server{Handler: http.HandlerFunc(p.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = p.server.Serve(listener) }()
	return p, nil
}

func providerURL(api pb.ModelConfig_Api) string {
	switch api {
	case pb.ModelConfig_API_ANTHROPIC_MESSAGES:
		return "https://api.anthropic.com"
	case pb.ModelConfig_API_GOOGLE_GEMINI:
		return "https://generativelanguage.googleapis.com"
	case pb.ModelConfig_API_OPENAI_RESPONSES, pb.ModelConfig_API_OPENAI_CHAT_COMPLETIONS:
	}
	return "https://api.openai.com/v1"
}

// Close stops the proxy, and ends the requests in flight.
func (p *Proxy) Close() {
	_ = p.server.Close()
	p.transport.CloseIdleConnections()
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	generates := generating.MatchString(r.URL.Path)
	switch {
	case !p.takeToken(r.Header):
		refuse(w, http.StatusUnauthorized, "this is the worker's model proxy, which takes only the key that it gave the agent")
		return
	case r.Method != http.MethodPost || !generates && !counting.MatchString(r.URL.Path):
		refuse(w, http.StatusNotFound, "the worker's model proxy passes on only requests for a model's answers")
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		refuse(w, http.StatusRequestEntityTooLarge, err.Error())
		return
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	asked := questionOf(r.URL.Path, body)
	call := Call{Main: generates && p.isMain(asked.Model), admitted: make(chan bool, 1)}
	if generates && !p.admit(call, r.Context().Done()) {
		if quoted, _ := json.Marshal(asked.Model); asked.Stream {
			writeLastWord(w, p.config.GetApi(), string(quoted))
		} else {
			refuse(w, http.StatusBadRequest, "the turn has ended")
		}
		return
	}
	defer p.begin()()
	exchange := exchange{Proxy: p, main: call.Main, generates: generates}
	(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(p.upstream)
			// The transport then unpacks the answer, for its usage to be read.
			r.Out.Header.Del("Accept-Encoding")
		},
		Transport: exchange, ModifyResponse: exchange.answered, ErrorHandler: exchange.failed,
		FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	}).ServeHTTP(w, r)
}

// takeToken removes a request's keys, and reports whether the token was among them.
func (p *Proxy) takeToken(header http.Header) (found bool) {
	for _, name := range keyHeaders {
		given := strings.TrimPrefix(header.Get(name), "Bearer ")
		found = found || subtle.ConstantTimeCompare([]byte(given), []byte(p.Token)) == 1
		header.Del(name)
	}
	return found
}

// question is what the proxy reads of a request.
type question struct {
	Model  string
	Stream bool
}

// questionOf does not decode the conversation. What is not JSON is for the provider to refuse.
func questionOf(path string, body []byte) question {
	if match := geminiPath.FindStringSubmatch(path); match != nil {
		return question{Model: match[1], Stream: match[2] != ""}
	}
	return question{Model: gjson.GetBytes(body, "model").Str, Stream: gjson.GetBytes(body, "stream").Bool()}
}

// isMain allows for Claude Code, which expands an alias such as "sonnet", and
// drops a suffix such as "[1m]".
func (p *Proxy) isMain(model string) bool {
	name, _, _ := strings.Cut(p.config.GetName(), "[")
	return strings.Contains(model, name)
}

func (p *Proxy) admit(call Call, gone <-chan struct{}) bool {
	select {
	case p.Calls <- call:
	case <-gone:
		return false
	}
	select {
	case admitted := <-call.admitted:
		return admitted
	case <-gone:
		return false
	}
}

// refuse answers in a shape that every provider's SDK reads.
func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]map[string]string{"error": {"type": "agentrun_proxy", "message": message}})
}
