// Package modelserver is a scripted model server for tests.
//
// It speaks Anthropic Messages, OpenAI Responses and Chat Completions, and Gemini,
// with streaming, and refuses what the providers would refuse. Each model name has a
// script of its own, so one server can serve many runs at once:
//
//	server := modelserver.Start(t)
//	m := server.Model("planner", modelserver.Steps(
//		modelserver.Call("shell", `{"command":"ls"}`),
//		modelserver.Say("Done."),
//	))
//	// Point an agent at server.BaseURL(api), modelserver.Key and "planner".
//	second, err := m.Await(ctx, 2)
package modelserver

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Key is the one API key that the server accepts.
const Key = "made-up-key-for-the-scripted-model"

// API is a wire format.
type API string

// The wire formats that the server speaks.
const (
	Anthropic       API = "Anthropic"
	Responses       API = "Responses"
	ChatCompletions API = "ChatCompletions"
	Gemini          API = "Gemini"
)

// APIs lists the wire formats of the built-in agent.
var APIs = []API{Anthropic, Responses, ChatCompletions}

// format reads and writes one API.
type format interface {
	// parse fills in request from its Body, or says why the provider would not.
	parse(request *Request) error
	stream(events *eventStream, request *Request, reply Reply)
	errorBody(failure Failure) object
}

// Server is a running model server.
type Server struct {
	listener net.Listener
	http     *http.Server

	mu      sync.Mutex
	models  map[string]*Model
	refused []string
	// issued holds an issuedID for each id that a script has chosen.
	issued sync.Map
}

type issuedID struct {
	api API
	id  string
}

// Listen starts a server on a TCP address, such as "10.0.0.1:0".
func Listen(address string) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	s := &Server{listener: listener, models: map[string]*Model{}}
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }()
	return s, nil
}

// Start starts a server on the loopback address for the length of a test.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Close stops the server and ends the requests in flight.
func (s *Server) Close() { _ = s.http.Close() }

// Addr is the address that the server listens on.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// BaseURL is the server's URL as the SDK of api expects it.
func (s *Server) BaseURL(api API) string {
	if api == Anthropic || api == Gemini {
		return "http://" + s.Addr().String()
	}
	return "http://" + s.Addr().String() + "/v1"
}

// Model serves the model called name from script, in every API.
func (s *Server) Model(name string, script Script) *Model {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.models[name] = &Model{Name: name, script: script, arrived: make(chan struct{})}
	return s.models[name]
}

// Refused says why each malformed request so far was answered with 400.
func (s *Server) Refused() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refused)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	request := &Request{Time: time.Now(), Path: r.URL.Path, Header: r.Header, RemoteAddr: r.RemoteAddr, ctx: r.Context()}
	var wire format
	switch {
	case strings.HasSuffix(r.URL.Path, "/v1/messages"), strings.HasSuffix(r.URL.Path, vertexSuffix):
		request.API, wire = Anthropic, anthropicFormat{}
	case strings.HasSuffix(r.URL.Path, "/v1/responses"):
		request.API, wire = Responses, responsesFormat{}
	case strings.HasSuffix(r.URL.Path, "/v1/chat/completions"):
		request.API, wire = ChatCompletions, chatFormat{}
	case strings.HasSuffix(r.URL.Path, geminiStreamSuffix), strings.HasSuffix(r.URL.Path, geminiSuffix):
		request.API, wire = Gemini, geminiFormat{}
	default:
		http.NotFound(w, r)
		return
	}
	var err error
	if request.Body, err = io.ReadAll(r.Body); err != nil {
		return
	}
	request.issued = func(id string) bool {
		_, found := s.issued.Load(issuedID{request.API, id})
		return found && id != ""
	}
	reply := s.answer(wire, request)
	for _, call := range reply.Calls {
		s.issued.Store(issuedID{request.API, call.ID}, true)
	}
	reply.write(w, wire, request)
}

func (s *Server) answer(wire format, request *Request) Reply {
	bearer := strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
	// No key at all passes, as it does with a self-hosted server.
	if key := cmp.Or(request.Header.Get("X-Api-Key"), request.Header.Get("Api-Key"), request.Header.Get("X-Goog-Api-Key"), bearer, Key); key != Key {
		return Fail(http.StatusUnauthorized, "Incorrect API key provided: "+key)
	}
	err := wire.parse(request)
	if err == nil {
		err = request.validate()
	}

	s.mu.Lock()
	model := s.models[request.Model]
	if err != nil {
		s.refused = append(s.refused, request.Model+": "+err.Error())
	}
	s.mu.Unlock()

	switch {
	case err != nil:
		return Fail(http.StatusBadRequest, err.Error())
	case model == nil:
		return Fail(http.StatusNotFound, "The model `"+request.Model+"` does not exist")
	default:
		return model.answer(request)
	}
}
