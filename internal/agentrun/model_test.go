package agentrun_test

import (
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestWhichOfOpenAIsAPIsIsUsed(t *testing.T) {
	const (
		url       = "https://models.example.com/v1"
		responses = pb.ModelConfig_API_OPENAI_RESPONSES
		chat      = pb.ModelConfig_API_OPENAI_CHAT_COMPLETIONS
	)
	for name, tt := range map[string]struct {
		model v1.Model
		want  pb.ModelConfig_Api
	}{
		"OpenAI itself gets Responses":              {v1.Model{}, responses},
		"Azure gets Responses":                      {v1.Model{BaseURL: url, Platform: v1.PlatformAzure}, responses},
		"Bedrock gets Responses":                    {v1.Model{BaseURL: url, Platform: v1.PlatformBedrock}, responses},
		"a compatible server gets Chat Completions": {v1.Model{BaseURL: url}, chat},
		"the user's choice wins":                    {v1.Model{BaseURL: url, Platform: v1.PlatformAzure, API: v1.APIChatCompletions}, chat},
	} {
		t.Run(name, func(t *testing.T) {
			tt.model.Provider = v1.ProviderOpenAI
			if got := agentrun.ModelConfig(&tt.model).GetApi(); got != tt.want {
				t.Errorf("got %s, want %s", got, tt.want)
			}
		})
	}
}
