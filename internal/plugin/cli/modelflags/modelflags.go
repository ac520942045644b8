// Package modelflags lets a person name a model and its key on the command line.
package modelflags

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	v1 "agentrun.dev/agentrun/api/v1"
)

const defaultAnthropicModel = "claude-sonnet-4-6"

// Flags name a model.
type Flags struct {
	genericiooptions.IOStreams
	provider, api, model, baseURL, keyFile string
}

// Add gives a command the flags. The streams are for asking for a key.
func Add(command *cobra.Command, streams genericiooptions.IOStreams) *Flags {
	f, flags := &Flags{IOStreams: streams}, command.Flags()
	flags.StringVar(&f.provider, "provider", string(v1.ProviderAnthropic), "Anthropic, or OpenAI, which covers compatible servers")
	flags.StringVar(&f.api, "api", "", "With OpenAI: Responses or ChatCompletions. The default is Responses, or ChatCompletions with --base-url")
	flags.StringVar(&f.model, "model", "", "The model's name. With Anthropic the default is "+defaultAnthropicModel)
	flags.StringVar(&f.baseURL, "base-url", "", "The server's address, if it is not the provider's own")
	flags.StringVar(&f.keyFile, "api-key-file", "", "The file that holds the API key, or - for standard input")
	return f
}

// Model returns the model that was named, without a key.
func (f *Flags) Model() (*v1.Model, error) {
	model := &v1.Model{Name: strings.TrimSpace(f.model), BaseURL: strings.TrimSpace(f.baseURL)}
	switch provider := strings.TrimSpace(f.provider); {
	case strings.EqualFold(provider, string(v1.ProviderAnthropic)):
		model.Provider = v1.ProviderAnthropic
		if model.Name == "" {
			model.Name = defaultAnthropicModel
		}
	case !strings.EqualFold(provider, string(v1.ProviderOpenAI)):
		return nil, fmt.Errorf("--provider must be Anthropic or OpenAI, not %q", provider)
	case model.Name == "":
		return nil, errors.New("--provider OpenAI needs --model")
	default:
		model.Provider = v1.ProviderOpenAI
	}
	switch api := strings.TrimSpace(f.api); {
	case api == "":
	case model.Provider != v1.ProviderOpenAI:
		return nil, errors.New("--api needs --provider OpenAI")
	case strings.EqualFold(api, string(v1.APIResponses)):
		model.API = v1.APIResponses
	case strings.EqualFold(api, string(v1.APIChatCompletions)):
		model.API = v1.APIChatCompletions
	default:
		return nil, fmt.Errorf("--api must be Responses or ChatCompletions, not %q", api)
	}
	return model, nil
}
