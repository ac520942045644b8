// Package initialize is the verb init, which sets a namespace up for runs.
package initialize

import (
	"context"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/modelflags"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
)

const secretKey = "apiKey"

type initializer struct {
	*session.Session
	format    *output.Format
	dryRun    *output.DryRun
	model     *modelflags.Flags
	secret    string
	overwrite bool
}

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	i := &initializer{Session: s}
	command := &cobra.Command{
		Use:   "init",
		Short: "Set a namespace up: the model's Secret and the default template",
		Long: `Set a namespace up: the model's Secret and the default AgentTemplate.

The key comes from --api-key-file, else from ANTHROPIC_API_KEY or OPENAI_API_KEY, else it is asked for.
With --base-url only --api-key-file counts, so that a provider's key never goes to another server by accident.`,
		Example: `  ANTHROPIC_API_KEY=... kubectl agentrun init

  # A server in the cluster that needs no key
  kubectl agentrun init --provider OpenAI --model qwen3-coder --base-url http://vllm.models:8000/v1`,
		Args: session.Arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error { return i.run(command.Context()) },
	}
	i.format, i.dryRun = output.AddFormat(command), output.AddDryRun(command)
	i.model = modelflags.Add(command, s.IOStreams)
	flags := command.Flags()
	flags.StringVar(&i.secret, "secret-name", "agentrun-model", "The Secret to keep the key in")
	flags.BoolVar(&i.overwrite, "overwrite", false, "Replace a model or a key that is there already")
	return command
}

func (i *initializer) run(ctx context.Context) error {
	if err := i.format.Check(); err != nil {
		return err
	}
	model, err := i.model.Model()
	if err != nil {
		return err
	}
	namespace, err := i.Namespace()
	if err != nil {
		return err
	}
	key, err := i.model.Key(model)
	if err != nil {
		return err
	}
	var parts []part
	if key != "" {
		model.APIKeySecretRef = &v1.SecretKey{Name: i.secret, Key: secretKey}
		parts = append(parts, keyPart(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: i.secret}}, key))
	}
	template := &v1.AgentTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: v1.DefaultTemplateName}}
	return i.apply(ctx, append(parts, modelPart(template, model)))
}
