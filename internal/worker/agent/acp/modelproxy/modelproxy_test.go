package modelproxy_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/worker/agent/acp/modelproxy"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

func start(t *testing.T, api ms.API, wire pb.ModelConfig_Api) *modelproxy.Proxy {
	server := ms.Start(t)
	server.Model("m", ms.Steps(ms.Reply{Text: "Hi", Usage: &ms.Usage{Input: 3, CacheRead: 40, Output: 500}}))
	proxy, err := modelproxy.Start(&pb.ModelConfig{Api: wire, Name: "m", BaseUrl: server.BaseURL(api), ApiKeyVariable: "KEY"}, secret.Variables{"KEY": ms.Key + "\n"}, secret.NewMasker(ms.Key))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Close)
	return proxy
}

func post(t *testing.T, url, key, body string) int {
	request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	request.Header.Set("X-Api-Key", key)
	request.Header.Set("Anthropic-Version", "2023-06-01")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func TestUsageIsCountedAlikeInEveryAPI(t *testing.T) {
	const (
		turn     = `[{"role":"user","content":"hi"}]`
		messages = `{"model":"m","stream":true,"max_tokens":9,"messages":` + turn + `}`
		contents = `{"contents":[{"role":"user","parts":[{"text":"hi"}]}]}`
	)
	for path, c := range map[string]struct {
		api  ms.API
		wire pb.ModelConfig_Api
		body string
	}{
		"/v1/messages":                           {ms.Anthropic, pb.ModelConfig_API_ANTHROPIC_MESSAGES, messages},
		"/chat/completions":                      {ms.ChatCompletions, pb.ModelConfig_API_OPENAI_CHAT_COMPLETIONS, messages},
		"/responses":                             {ms.Responses, pb.ModelConfig_API_OPENAI_RESPONSES, `{"model":"m","stream":true,"store":false,"input":` + turn + `}`},
		"/v1beta/models/m:streamGenerateContent": {ms.Gemini, pb.ModelConfig_API_GOOGLE_GEMINI, contents},
		"/v1beta/models/m:generateContent":       {ms.Gemini, pb.ModelConfig_API_GOOGLE_GEMINI, contents},
	} {
		t.Run(path, func(t *testing.T) {
			proxy := start(t, c.api, c.wire)
			go func() { (<-proxy.Calls).Admit() }()
			status := post(t, proxy.URL+path, proxy.Token, c.body)
			want := &pb.Usage{ModelCalls: 1, InputTokens: new(int64(3)), CacheReadTokens: new(int64(40)), OutputTokens: new(int64(500))}
			if got := proxy.TakeUsage(); status != http.StatusOK || !proto.Equal(got, want) || proxy.TakeUsage() != nil {
				t.Errorf("got %d and the usage %v", status, got)
			}
		})
	}
}

func TestOnlyTheAgentsModelRequestsPass(t *testing.T) {
	proxy := start(t, ms.Anthropic, pb.ModelConfig_API_ANTHROPIC_MESSAGES)
	if status := post(t, proxy.URL+"/v1/messages", "another", "{}"); status != http.StatusUnauthorized {
		t.Errorf("another key got %d", status)
	}
	// The scripted server would take this path, and answer 400.
	if status := post(t, proxy.URL+"/v1/files/v1/messages", proxy.Token, "{}"); status != http.StatusNotFound {
		t.Errorf("another path got %d", status)
	}
}

func TestTheProviderGetsTheKeyAndTheHeaders(t *testing.T) {
	server := ms.Start(t)
	model := server.Model("m", ms.Steps(ms.Say("Hi")))
	secrets := secret.Variables{"KEY": ms.Key, "W": "wrkspc_made_up"}
	proxy, err := modelproxy.Start(&pb.ModelConfig{
		Api: pb.ModelConfig_API_ANTHROPIC_MESSAGES, Name: "m", BaseUrl: server.BaseURL(ms.Anthropic), ApiKeyVariable: "KEY",
		Headers: []*pb.NamedValue{{Name: "anthropic-workspace-id", Source: &pb.NamedValue_SecretVariable{SecretVariable: "W"}}},
	}, secrets, secret.NewMasker(secrets.Values()...))
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.Close()
	go func() { (<-proxy.Calls).Admit() }()
	post(t, proxy.URL+"/v1/messages", proxy.Token, `{"model":"m","stream":true,"max_tokens":9,"messages":[{"role":"user","content":"hi"}]}`)
	if header := model.Requests()[0].Header; header.Get("Authorization") != "Bearer "+ms.Key || header.Get("Anthropic-Workspace-Id") != secrets["W"] {
		t.Errorf("headers = %v", header)
	}
}
