package agentrun

import (
	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// ModelConfig translates a model's settings, without its key and headers.
func ModelConfig(model *v1.Model) *pb.ModelConfig {
	return &pb.ModelConfig{
		Api:                 modelAPI(model),
		Platform:            platforms[model.Platform],
		Name:                model.Name,
		BaseUrl:             model.BaseURL,
		MaxOutputTokens:     model.MaxOutputTokens,
		ContextWindowTokens: model.ContextWindowTokens,
	}
}

var platforms = map[v1.ModelPlatform]pb.ModelConfig_Platform{
	v1.PlatformBedrock: pb.ModelConfig_PLATFORM_BEDROCK,
	v1.PlatformVertex:  pb.ModelConfig_PLATFORM_VERTEX,
	v1.PlatformAzure:   pb.ModelConfig_PLATFORM_AZURE,
}

func modelAPI(model *v1.Model) pb.ModelConfig_Api {
	switch {
	case model.Provider == v1.ProviderAnthropic:
		return pb.ModelConfig_API_ANTHROPIC_MESSAGES
	case model.Provider == v1.ProviderGoogle:
		return pb.ModelConfig_API_GOOGLE_GEMINI
	case model.API == v1.APIChatCompletions, model.API == "" && model.BaseURL != "" && model.Platform == "":
		return pb.ModelConfig_API_OPENAI_CHAT_COMPLETIONS
	}
	return pb.ModelConfig_API_OPENAI_RESPONSES
}
