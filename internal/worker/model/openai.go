package model

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// openAIOptions are for a service, which unlike a whole client reads no variables.
func openAIOptions(config *pb.ModelConfig, transport *transport) []option.RequestOption {
	options := []option.RequestOption{option.WithEnvironmentProduction(), option.WithHTTPClient(transport), option.WithMaxRetries(0)}
	if config.GetBaseUrl() != "" {
		options = append(options, option.WithBaseURL(config.GetBaseUrl()))
	}
	return options
}

// openAIStreamError says why a stream ended without a whole answer.
func openAIStreamError(err error) error {
	if event, ok := errors.AsType[*ssestream.StreamError](err); ok {
		return parseError(0, nil, event.Event.Data)
	}
	return cmp.Or(err, errCutShort)
}

// openAIParameters puts a schema in the SDK's type without decoding it, which
// keeps its properties in the order that the model should write them.
func openAIParameters(schema json.RawMessage) (map[string]any, error) {
	var keywords map[string]json.RawMessage
	if err := json.Unmarshal(schema, &keywords); err != nil {
		return nil, err
	}
	parameters := map[string]any{}
	for keyword, value := range keywords {
		parameters[keyword] = value
	}
	return parameters, nil
}

// imagesIntro stands before the images of tool results. They go in a user's message,
// which is the only place where every server that sees images takes them.
const imagesIntro = "[These images are from the tool results above. They are not the user's words.]"

func dataURL(image *pb.Image) string {
	return "data:" + image.GetMediaType() + ";base64," + base64.StdEncoding.EncodeToString(image.GetData())
}

const contentFilter = "the provider's content filter stopped the answer"
