package workerpod

import (
	"k8s.io/utils/ptr"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/protocol/repourl"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Config returns what the run's current worker is to run. It names Secrets by
// the variables and folders that Build gives them.
func Config(run *v1.AgentRun, maxWorkspaceBytes int64) *pb.WorkerConfig {
	config, _ := translate(run.Status.Settings)
	config.RunName, config.ParentName = run.Name, run.Spec.Parent
	config.Execution, config.PodName = run.Status.Execution.Number, run.Status.Execution.PodName
	config.Workspace.BaseCheckpoint, config.Workspace.MaxBytes = run.Status.Ledger.BaseCheckpoint, maxWorkspaceBytes
	if subject := agentrun.SubjectOf(run); subject != nil {
		for _, repository := range config.GetWorkspace().GetRepositories() {
			if repourl.Same(repository.GetUrl(), subject.Repository) {
				repository.PullRequestBranch = subject.Branch
			}
		}
	}
	config.OutputSchema = agentrun.OutputSchema(run)
	config.PreviousLoss = run.Status.Execution.Loss
	return config
}

func translate(settings *v1.Settings) (*pb.WorkerConfig, secretNeeds) {
	var needs secretNeeds
	config := &pb.WorkerConfig{
		Command:   words(agentrun.Command(settings)),
		Workspace: workspaceConfig(settings.Workspace, &needs),
	}
	if settings.Approvals != nil {
		config.RequireApproval, config.ExceptCommands = settings.Approvals.Require, settings.Approvals.ExceptCommands
	}
	if len(config.GetCommand()) > 0 {
		// A command agent gets none of the built-in agent's Secrets.
		return config, needs
	}
	acp := agentrun.ACP(settings)
	config.Acp, config.Instructions = acpConfig(acp), settings.Instructions
	if settings.Model != nil {
		config.Model = modelConfig(settings.Model, &needs)
		if acp != nil && acp.Preset == v1.PresetCodex {
			config.Model.Api = pb.ModelConfig_API_OPENAI_RESPONSES
		}
	}
	for _, server := range settings.MCPServers {
		config.McpServers = append(config.McpServers, &pb.McpServer{
			Name:         server.Name,
			Url:          server.URL,
			Command:      words(server.Command),
			Headers:      namedValues(server.Headers, &needs),
			Env:          namedValues(server.Env, &needs),
			Tools:        server.Tools,
			ExcludeTools: server.ExcludeTools,
		})
	}
	return config, needs
}

// defaultStopAfterSeconds lets a quick wake find an ACP agent still running.
const defaultStopAfterSeconds = 60

func acpConfig(acp *v1.ACPAgent) *pb.AcpConfig {
	if acp == nil {
		return nil
	}
	return &pb.AcpConfig{
		Preset:           string(acp.Preset),
		Command:          words(acp.Command),
		SessionPaths:     acp.SessionPaths,
		StopAfterSeconds: ptr.Deref(acp.StopAfterSeconds, defaultStopAfterSeconds),
	}
}

func modelConfig(model *v1.Model, needs *secretNeeds) *pb.ModelConfig {
	config := agentrun.ModelConfig(model)
	config.Headers = namedValues(model.Headers, needs)
	if model.APIKeySecretRef != nil {
		config.ApiKeyVariable = needs.variable(*model.APIKeySecretRef)
	}
	return config
}

func workspaceConfig(workspace *v1.Workspace, needs *secretNeeds) *pb.WorkspaceConfig {
	config := &pb.WorkspaceConfig{}
	if workspace == nil {
		return config
	}
	config.Setup, config.SharesClones = workspace.Setup, len(workspace.Repositories) > 0
	if install := workspace.Install; install != nil {
		config.Install, config.InstallKeyFiles = install.Run, install.KeyFiles
	}
	if identity := workspace.GitIdentity; identity != nil {
		config.GitUserName, config.GitUserEmail = identity.Name, identity.Email
	}
	for _, repository := range workspace.Repositories {
		translated := &pb.Repository{
			Url: repository.URL, Ref: repository.Ref, Path: repository.Path, Push: repository.Push, Fetch: repository.Fetch,
			Depth: ptr.Deref(repository.Depth, 0), SkipSubmodules: !ptr.Deref(repository.Submodules, true),
		}
		if repository.SecretName != "" {
			translated.CredentialsDir = needs.folder(repository.SecretName)
		}
		config.Repositories = append(config.Repositories, translated)
	}
	return config
}

func namedValues(values []v1.NamedValue, needs *secretNeeds) []*pb.NamedValue {
	translated := make([]*pb.NamedValue, len(values))
	for i, value := range values {
		translated[i] = &pb.NamedValue{Name: value.Name, Source: &pb.NamedValue_Value{Value: value.Value}}
		if value.ValueFrom != nil {
			translated[i].Source = &pb.NamedValue_SecretVariable{SecretVariable: needs.variable(value.ValueFrom.SecretKeyRef)}
		}
	}
	return translated
}

func words(arguments []v1.Argument) []string {
	translated := make([]string, len(arguments))
	for i, argument := range arguments {
		translated[i] = string(argument)
	}
	return translated
}
