// Package initialize is the verb init, which sets a namespace up for runs.
package initialize

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	trigger   triggerFlags
}

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	i := &initializer{Session: s}
	command := &cobra.Command{
		Use:   "init",
		Short: "Set a namespace up: the model's Secret and the default template",
		Long: `Set a namespace up: the model's Secret and the default AgentTemplate.

The key comes from --api-key-file, else from ANTHROPIC_API_KEY or OPENAI_API_KEY, else it is asked for.
With --base-url only --api-key-file counts, so that a provider's key never goes to another server by accident.

With --repo it also creates a Secret and an AgentTrigger for that repository, and leaves a default template that exists alone.`,
		Example: `  ANTHROPIC_API_KEY=... kubectl agentrun init

  # Labelling an issue "agent" starts a run
  kubectl agentrun init --repo https://github.com/team/app --token-file token.txt

  # A server in the cluster that needs no key
  kubectl agentrun init --provider OpenAI --model qwen3-coder --base-url http://vllm.models:8000/v1`,
		Args: session.Arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error { return i.run(command) },
	}
	i.format, i.dryRun = output.AddFormat(command), output.AddDryRun(command)
	i.model = modelflags.Add(command, s.IOStreams)
	flags := command.Flags()
	flags.StringVar(&i.secret, "secret-name", "agentrun-model", "The Secret to keep the key in")
	i.trigger.add(flags)
	flags.BoolVar(&i.overwrite, "overwrite", false, "Replace a model, a key or a trigger that is there already")
	return command
}

func (i *initializer) run(command *cobra.Command) error {
	if err := i.format.Check(); err != nil {
		return err
	}
	namespace, err := i.Namespace()
	if err != nil {
		return err
	}
	parts, err := i.triggerParts(namespace)
	if err != nil {
		return err
	}
	namesModel := slices.ContainsFunc([]string{"provider", "api", "model", "base-url", "api-key-file"}, command.Flags().Changed)
	if parts == nil || namesModel || !i.hasTemplate(command.Context(), namespace) {
		model, err := i.modelParts(namespace)
		if err != nil {
			return err
		}
		parts = append(model, parts...)
	}
	return i.apply(command.Context(), parts)
}

// hasTemplate is false if the cluster cannot be asked. Storing the parts then says why.
func (i *initializer) hasTemplate(ctx context.Context, namespace string) bool {
	if *i.dryRun == output.DryRunClient {
		return false
	}
	cluster, _, err := i.Connect()
	return err == nil && cluster.Get(ctx, client.ObjectKey{Namespace: namespace, Name: v1.DefaultTemplateName}, &v1.AgentTemplate{}) == nil
}

func (i *initializer) modelParts(namespace string) (parts []part, err error) {
	model, err := i.model.Model()
	if err != nil {
		return nil, err
	}
	key, err := i.model.Key(model)
	if err != nil {
		return nil, err
	}
	if key != "" {
		model.APIKeySecretRef = &v1.SecretKey{Name: i.secret, Key: secretKey}
		parts = append(parts, secretPart(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: i.secret}}, map[string]string{secretKey: key}))
	}
	template := &v1.AgentTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: v1.DefaultTemplateName}}
	return append(parts, modelPart(template, model)), nil
}
