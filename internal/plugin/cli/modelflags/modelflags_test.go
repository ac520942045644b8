package modelflags

import (
	"fmt"
	"strings"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
)

func TestTheAPIFlag(t *testing.T) {
	for name, tt := range map[string]struct {
		provider, api string
		want          v1.OpenAIAPI
		wantErr       string
	}{
		"is optional":                  {provider: "OpenAI"},
		"ignores case and white space": {provider: "OpenAI", api: " responses ", want: v1.APIResponses},
		"names its values":             {provider: "OpenAI", api: "chat", wantErr: "Responses or ChatCompletions"},
		"is for OpenAI only":           {provider: "Anthropic", api: "Responses", wantErr: "needs --provider OpenAI"},
	} {
		t.Run(name, func(t *testing.T) {
			model, err := (&Flags{provider: tt.provider, api: tt.api, model: "m"}).Model()
			if (err != nil) != (tt.wantErr != "") || !strings.Contains(fmt.Sprint(err), tt.wantErr) || err == nil && model.API != tt.want {
				t.Errorf("got %+v, %v", model, err)
			}
		})
	}
}
