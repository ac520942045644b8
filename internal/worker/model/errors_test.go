package model

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var errorCases = []struct {
	name   string
	status int
	body   string
	want   Kind
}{
	{"a rate limit passes", 429, `{"error":{"code":"rate_limit_exceeded","message":"Limit 30000 tokens per min"}}`, Unavailable},
	{"a request that is over a whole minute's limit must shrink", 429, `{"error":{"code":"rate_limit_exceeded","message":"Request too large for m on tokens per min (TPM)"}}`, ContextOverflow},
	{"an overload passes", 529, `{"error":{"type":"overloaded_error","message":"Overloaded"}}`, Unavailable},
	{"a proxy's page passes", 502, `<html>Bad Gateway</html>`, Unavailable},
	{"an error event passes", 0, `{"code":"server_error","message":"Sorry"}`, Unavailable},
	{"an error event about the request does not", 0, `{"code":"invalid_prompt","message":"No"}`, ContentRefused},
	{"an error event may hold a status", 0, `{"error":{"code":400,"message":"No"}}`, ContentRefused},
	{"a spent quota is no rate limit", 429, `{"error":{"type":"insufficient_quota","message":"Check your plan"}}`, RequestRefused},
	{"a spend limit is no rate limit", 429, `{"error":{"message":"Limit","details":{"error_code":"enforced_spend_limit_reached"}}}`, RequestRefused},
	{"spent credit is final", 400, `{"error":{"message":"Your credit balance is too low"}}`, RequestRefused},
	{"an error may be a string", 404, `{"error":"model not found"}`, RequestRefused},
	{"a key may lack a right", 403, ``, KeyRefused},
	{"overflow by its wording", 400, `{"error":{"message":"prompt is too long: 9 tokens > 8 maximum"}}`, ContextOverflow},
	{"overflow by its code", 0, `{"code":"context_length_exceeded","message":"No"}`, ContextOverflow},
	{"overflow at the top level", 400, `{"object":"error","message":"This model's maximum context length is 4096 tokens"}`, ContextOverflow},
	{"overflow as a server error", 500, `{"error":{"message":"the request exceeds the available context size"}}`, ContextOverflow},
	{"Gemini's overflow, in a list", 400, `[{"error":{"code":400,"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`, ContextOverflow},
	{"Gemini's refused key", 400, `[{"error":{"code":400,"message":"API key not valid."}}]`, KeyRefused},
	{"Z.AI's overflow", 400, `{"error":{"code":"1261","message":"Prompt exceeds max length"}}`, ContextOverflow},
	{"a cause that OpenRouter passes on", 400, `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"prompt is too long\"}}"}}}`, ContextOverflow},
	{"a 400 in unknown words may be about the conversation", 400, `{"detail":"Zu lang"}`, ContentRefused},
	{"an image as a server error", 500, `{"error":{"message":"image input is not supported"}}`, ContentRefused},
	{"an image as a missing model", 404, `{"error":{"message":"No endpoints found that support image input"}}`, ContentRefused},
	{"a body that is too large", 413, ``, ContextOverflow},
	{"a refused signature", 400, "{\"error\":{\"message\":\"Invalid `signature` in `thinking` block\"}}", StaleReasoning},
}

func TestErrorsAreToldApart(t *testing.T) {
	for _, tt := range errorCases {
		t.Run(tt.name, func(t *testing.T) {
			if got := parseError(tt.status, nil, []byte(tt.body)); got.Kind != tt.want || strings.Contains(got.Message, "{") {
				t.Errorf("got %#v, want kind %d", got, tt.want)
			}
		})
	}
}

func TestRetryAfterIsReadInEachOfItsForms(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tests := []struct {
			header http.Header
			want   time.Duration
		}{
			{http.Header{"Retry-After": {"7"}}, 7 * time.Second},
			{http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"250.5"}}, 250500 * time.Microsecond},
			{http.Header{"Retry-After": {time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)}}, time.Minute},
			{http.Header{"Retry-After": {"-3"}}, 0},
			{http.Header{"Retry-After": {"soon"}}, 0},
		}
		for _, tt := range tests {
			if got := parseError(429, tt.header, nil).RetryAfter; got != tt.want {
				t.Errorf("%v gives %s, want %s", tt.header, got, tt.want)
			}
		}
	})
}

func FuzzParseError(f *testing.F) {
	for _, tt := range errorCases {
		f.Add(tt.status, tt.body, "1e300")
	}
	f.Fuzz(func(t *testing.T, status int, body, retryAfter string) {
		got := parseError(status, http.Header{"Retry-After": {retryAfter}}, []byte(body))
		if got.RetryAfter < 0 || status == http.StatusUnauthorized && got.Kind != KeyRefused {
			t.Errorf("got %#v", got)
		}
	})
}
