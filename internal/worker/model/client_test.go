package model

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/secret"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

var wireAPIs = map[ms.API]pb.ModelConfig_Api{
	ms.Gemini:          pb.ModelConfig_API_GOOGLE_GEMINI,
	ms.Anthropic:       pb.ModelConfig_API_ANTHROPIC_MESSAGES,
	ms.Responses:       pb.ModelConfig_API_OPENAI_RESPONSES,
	ms.ChatCompletions: pb.ModelConfig_API_OPENAI_CHAT_COMPLETIONS,
}

var hello = Request{
	Preamble: &Preamble{System: "Be brief.", Tools: []tools.Definition{{Name: "t", Schema: json.RawMessage(`{"type":"object","properties":{"z":{},"a":{}}}`)}}},
	Messages: []*Message{{Texts: []string{"hello"}}},
}

func forEachAPI(t *testing.T, test func(*testing.T, ms.API)) {
	for _, api := range ms.APIs {
		t.Run(string(api), func(t *testing.T) { test(t, api) })
	}
}

func optionsFor(api ms.API, baseURL string) Options {
	return Options{Config: &pb.ModelConfig{Api: wireAPIs[api], Name: "m", BaseUrl: baseURL, ApiKeyVariable: "KEY"}, Secrets: secret.Variables{"KEY": ms.Key}}
}

func scripted(t *testing.T, api ms.API, replies ...ms.Reply) (Options, *ms.Model) {
	server := ms.Start(t)
	return optionsFor(api, server.BaseURL(api)), server.Model("m", ms.Sequence(replies...))
}

func serving(t *testing.T, api ms.API, handler http.HandlerFunc) Options {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return optionsFor(api, server.URL)
}

func mustNew(t *testing.T, options Options) Client {
	t.Helper()
	client, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func mustComplete(t *testing.T, client Client, request Request) *pb.ModelResponse {
	t.Helper()
	answer, err := client.Complete(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func wantError(t *testing.T, options Options, kind Kind, text string) {
	t.Helper()
	_, err := mustNew(t, options).Complete(t.Context(), hello)
	if failure, ok := errors.AsType[*Error](err); !ok || failure.Kind != kind || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %#v, want kind %d with %q", err, kind, text)
	}
}

// followUp answers each tool use of answer.
func followUp(request Request, answer *pb.ModelResponse) Request {
	results := &Message{}
	for _, block := range answer.GetBlocks() {
		if use := block.GetToolUse(); use != nil {
			results.Results = append(results.Results, Result{UseID: use.GetId(), Text: "ok"})
		}
	}
	request.Messages = append(request.Messages[:len(request.Messages):len(request.Messages)], Replay(answer, true), results)
	return request
}

func TestAnAnswerGoesBackWholeOnTheSameConnectionAfterTheSamePrefix(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api ms.API) {
		reply := ms.Say("héllo <b>").Call("t", `{"a":"x"}`).Think("a <secret> plan")
		reply.Usage = &ms.Usage{Input: 7, CacheRead: 90, Output: 3}
		options, model := scripted(t, api, reply, reply)
		client := mustNew(t, options)
		answer := mustComplete(t, client, hello)
		if !proto.Equal(answer.GetUsage(), usageOf(7, 90, 3)) {
			t.Errorf("usage = %v", answer.GetUsage())
		}
		mustComplete(t, client, followUp(hello, answer))

		first, second := model.Requests()[0], model.Requests()[1]
		got := second.Messages[1]
		if got.Text() != reply.Text || len(got.Thinking) != 1 || got.Thinking[0] != reply.Thinking || got.Calls[0].Arguments != `{"a":"x"}` {
			t.Errorf("the answer went back as %+v", got)
		}
		if !strings.HasPrefix(string(second.Body), strings.TrimSuffix(string(first.Body), "]}")) {
			t.Errorf("the prefix changed:\n%s\n%s", first.Body, second.Body)
		}
		if !strings.Contains(string(first.Tools[0].Schema), `{"z":{},"a":{}}`) {
			t.Errorf("the schema became %s", first.Tools[0].Schema)
		}
		if first.RemoteAddr != second.RemoteAddr {
			t.Error("the connection was not kept")
		}
	})
}

func TestAnthropicCachesTheSystemPromptAndTheLastTwoRequests(t *testing.T) {
	call := ms.Call("t", "").Call("t", "")
	options, model := scripted(t, ms.Anthropic, call, call, call)
	client, request := mustNew(t, options), hello
	for range 3 {
		request = followUp(request, mustComplete(t, client, request))
	}
	body := model.Requests()[2].Body
	for _, path := range []string{"system.0", "messages.2.content.1", "messages.4.content.1"} {
		if gjson.GetBytes(body, path+".cache_control.type").Str != "ephemeral" || strings.Count(string(body), "cache_control") != 3 {
			t.Errorf("%s is not one of three marks in %s", path, body)
		}
	}
}

func TestNothingIsTakenFromTheEnvironment(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", "ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS",
		"OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_BASE_URL", "OPENAI_CUSTOM_HEADERS",
	} {
		t.Setenv(name, "X-Leak: leak")
	}
	forEachAPI(t, func(t *testing.T, api ms.API) {
		options, model := scripted(t, api, ms.Say("hi"))
		options.Secrets["KEY"] = ""
		mustComplete(t, mustNew(t, options), hello)
		if header := model.Requests()[0].Header; strings.Contains(ms.JSON(header), "leak") || header["Authorization"] != nil || header["X-Api-Key"] != nil {
			t.Errorf("headers = %v", header)
		}
	})
}

func TestTheKeyIsSentTrimmedWhereThePlatformExpectsIt(t *testing.T) {
	tests := []struct {
		api          ms.API
		platform     pb.ModelConfig_Platform
		header, want string
	}{
		{ms.Anthropic, pb.ModelConfig_PLATFORM_UNSPECIFIED, "Authorization", "Bearer " + ms.Key},
		{ms.Anthropic, pb.ModelConfig_PLATFORM_UNSPECIFIED, "X-Api-Key", ms.Key},
		{ms.Anthropic, pb.ModelConfig_PLATFORM_AZURE, "X-Api-Key", ms.Key},
		{ms.Anthropic, pb.ModelConfig_PLATFORM_BEDROCK, "Authorization", "Bearer " + ms.Key},
		{ms.Responses, pb.ModelConfig_PLATFORM_UNSPECIFIED, "Authorization", "Bearer " + ms.Key},
		{ms.Responses, pb.ModelConfig_PLATFORM_AZURE, "Api-Key", ms.Key},
		{ms.ChatCompletions, pb.ModelConfig_PLATFORM_BEDROCK, "Authorization", "Bearer " + ms.Key},
	}
	for _, tt := range tests {
		t.Run(string(tt.api)+"/"+tt.platform.String(), func(t *testing.T) {
			options, model := scripted(t, tt.api, ms.Say("hi"))
			options.Config.Platform, options.Secrets["KEY"] = tt.platform, "\uFEFF "+ms.Key+" \r\n"
			mustComplete(t, mustNew(t, options), hello)
			if got := model.Requests()[0].Header.Get(tt.header); got != tt.want {
				t.Errorf("%s = %q", tt.header, got)
			}
		})
	}
}

func TestHeadersGoWithEveryRequestAndTheirSecretsAreNeverQuoted(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api ms.API) {
		options, model := scripted(t, api, ms.Fail(404, "no workspace wrkspc_made_up"))
		options.Secrets["W"] = "wrkspc_made_up\n"
		options.Config.Headers = []*pb.NamedValue{
			{Name: "anthropic-workspace-id", Source: &pb.NamedValue_SecretVariable{SecretVariable: "W"}},
			{Name: "user-agent", Source: &pb.NamedValue_Value{Value: "ours"}},
		}
		wantError(t, options, RequestRefused, "no workspace [masked")
		if header := model.Requests()[0].Header; header.Get("Anthropic-Workspace-Id") != "wrkspc_made_up" || header.Get("User-Agent") != "ours" {
			t.Errorf("headers = %v", header)
		}
		options.Secrets["W"] = "two\nlines"
		if _, err := New(options); err == nil || !strings.Contains(err.Error(), "Anthropic-Workspace-Id has several lines") {
			t.Errorf("got %v", err)
		}
	})
}

func TestARefusedKeyIsNeverQuoted(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api ms.API) {
		options, _ := scripted(t, api)
		options.Secrets["KEY"] = "the-wrong-key\n"
		wantError(t, options, KeyRefused, "provided: [masked")
		options.Secrets["KEY"] = "two\nlines"
		wantError(t, options, KeyRefused, "several lines")
	})
}

func TestAStreamThatGoesWrongGivesNoAnswer(t *testing.T) {
	faults := map[string]ms.Fault{"EOF": ms.Disconnect, "ended before": ms.EndEarly, "sent nothing": ms.Stall, "Overloaded": ms.Overloaded}
	forEachAPI(t, func(t *testing.T, api ms.API) {
		for text, fault := range faults {
			reply := ms.Call("t", `{}`)
			reply.Fault = fault
			options, _ := scripted(t, api, reply)
			if fault == ms.Stall {
				options.StallTimeout = 50 * time.Millisecond
			}
			wantError(t, options, Unavailable, text)
		}
	})
}

func TestAServerThatIsNoModelServerIsNotRetried(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api ms.API) {
		page := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in</html>") }
		wantError(t, serving(t, api, page), RequestRefused, "check model.baseURL")
		wantError(t, serving(t, api, http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP), RequestRefused, "307")

		untrusted := httptest.NewTLSServer(http.NotFoundHandler())
		defer untrusted.Close()
		wantError(t, optionsFor(api, untrusted.URL), RequestRefused, "certificate")
	})
}

func TestAModelThatCannotReasonIsAskedWithoutIt(t *testing.T) {
	options, model := scripted(t, ms.Responses, ms.Fail(400, "Encrypted content is not supported with this model."), ms.Say("hi"))
	mustComplete(t, mustNew(t, options), hello)
	if body := model.Requests()[1].Body; gjson.GetBytes(body, "include").Exists() {
		t.Errorf("body = %s", body)
	}
}

func TestTheOutputLimitGoesInTheFieldThatTheServerKnows(t *testing.T) {
	tests := []struct {
		api      ms.API
		platform pb.ModelConfig_Platform
		field    string
	}{
		{ms.Anthropic, pb.ModelConfig_PLATFORM_UNSPECIFIED, "max_tokens"},
		{ms.Responses, pb.ModelConfig_PLATFORM_UNSPECIFIED, "max_output_tokens"},
		{ms.ChatCompletions, pb.ModelConfig_PLATFORM_UNSPECIFIED, "max_tokens"},
		{ms.ChatCompletions, pb.ModelConfig_PLATFORM_AZURE, "max_completion_tokens"},
	}
	for _, tt := range tests {
		options, model := scripted(t, tt.api, ms.Say("hi"))
		options.Config.Platform, options.Config.MaxOutputTokens = tt.platform, 77
		mustComplete(t, mustNew(t, options), hello)
		if body := model.Requests()[0].Body; gjson.GetBytes(body, tt.field).Int() != 77 {
			t.Errorf("%s is not 77 in %s", tt.field, body)
		}
	}
}

func TestSettingsThatCannotWorkNameTheirField(t *testing.T) {
	const chat = pb.ModelConfig_API_OPENAI_CHAT_COMPLETIONS
	for want, config := range map[string]*pb.ModelConfig{
		"model.name":          nil,
		"http or https":       {Api: chat, Name: "m", BaseUrl: "ollama:11434"},
		"baseURL is required": {Api: chat, Name: "m", Platform: pb.ModelConfig_PLATFORM_AZURE},
		"only the provider":   {Api: chat, Name: "m", BaseUrl: "https://x.invalid", Platform: pb.ModelConfig_PLATFORM_VERTEX},
		"model API":           {Api: 99, Name: "m"},
	} {
		if _, err := New(Options{Config: config}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
