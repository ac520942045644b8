package model

import (
	"fmt"
	"net/http"

	"golang.org/x/net/http/httpguts"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Authorizer returns what adds the key to a request, in the way that each
// platform's SDK would. Those SDKs search the machine for credentials, and their
// package initialisation would cost every worker time and memory.
func Authorizer(config *pb.ModelConfig, key string) (func(*http.Request) error, error) {
	name, value := "Authorization", "Bearer "+key
	isAnthropic := config.GetApi() == pb.ModelConfig_API_ANTHROPIC_MESSAGES
	switch config.GetPlatform() {
	case pb.ModelConfig_PLATFORM_VERTEX:
		return vertexAuthorizer(key), nil
	case pb.ModelConfig_PLATFORM_BEDROCK:
	case pb.ModelConfig_PLATFORM_AZURE, pb.ModelConfig_PLATFORM_UNSPECIFIED:
		switch {
		case isAnthropic:
			name, value = "X-Api-Key", key
		case config.GetPlatform() == pb.ModelConfig_PLATFORM_AZURE:
			name, value = "Api-Key", key
		case config.GetApi() == pb.ModelConfig_API_GOOGLE_GEMINI:
			name, value = "X-Goog-Api-Key", key
		}
	default:
		return nil, fmt.Errorf("this worker does not know the model platform %s", config.GetPlatform())
	}
	return func(request *http.Request) error {
		if !httpguts.ValidHeaderFieldValue(key) {
			return &Error{Kind: KeyRefused, Message: "the key has several lines or control characters"}
		}
		if key != "" {
			request.Header.Set(name, value)
		}
		return nil
	}, nil
}
