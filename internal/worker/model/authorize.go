package model

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"agentrun.dev/agentrun/internal/secret"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Authorizer returns what adds the model's key and headers to a request.
func Authorizer(config *pb.ModelConfig, secrets secret.Variables) (func(*http.Request) error, error) {
	addKey, err := keyAuthorizer(config, secret.Trim(secrets[config.GetApiKeyVariable()]))
	if err != nil {
		return nil, err
	}
	header := secrets.Header(config.GetHeaders())
	for name, values := range header {
		if !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return nil, fmt.Errorf("model.headers: the value of %s has several lines or control characters", name)
		}
	}
	return func(request *http.Request) error {
		if err := addKey(request); err != nil {
			return err
		}
		for name, values := range header {
			// This one is a list, and an ACP agent needs its own entries in it.
			if name == "Anthropic-Beta" {
				values = []string{strings.Join(slices.Concat(request.Header[name], values), ",")}
			}
			request.Header[name] = values
		}
		return nil
	}, nil
}

// keyAuthorizer adds the key in the way that each platform's SDK would. Those SDKs search the
// machine for credentials, and their package initialisation would cost every worker time and memory.
func keyAuthorizer(config *pb.ModelConfig, key string) (func(*http.Request) error, error) {
	header := http.Header{"Authorization": {"Bearer " + key}}
	isAnthropic := config.GetApi() == pb.ModelConfig_API_ANTHROPIC_MESSAGES
	switch config.GetPlatform() {
	case pb.ModelConfig_PLATFORM_VERTEX:
		return vertexAuthorizer(key), nil
	case pb.ModelConfig_PLATFORM_BEDROCK:
	case pb.ModelConfig_PLATFORM_AZURE:
		header = http.Header{"Api-Key": {key}}
		if isAnthropic {
			header = http.Header{"X-Api-Key": {key}}
		}
	case pb.ModelConfig_PLATFORM_UNSPECIFIED:
		if config.GetApi() == pb.ModelConfig_API_GOOGLE_GEMINI {
			header = http.Header{"X-Goog-Api-Key": {key}}
		} else if isAnthropic && config.GetBaseUrl() != "" {
			// Some compatible servers read only the header that Anthropic's SDKs used to send.
			header.Set("X-Api-Key", key)
		}
	default:
		return nil, fmt.Errorf("this worker does not know the model platform %s", config.GetPlatform())
	}
	return func(request *http.Request) error {
		if !httpguts.ValidHeaderFieldValue(key) {
			return &Error{Kind: KeyRefused, Message: "the key has several lines or control characters"}
		}
		if key != "" {
			maps.Copy(request.Header, header)
		}
		return nil
	}, nil
}
