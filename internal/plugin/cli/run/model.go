package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

func (r *Starter) addModelFlag(command *cobra.Command) {
	command.Flags().StringVar(&r.model, "model", "", "Use the model of this name, with the template's provider, address and key")
}

// applyModel copies the model that a run would get, under another name. A run's model replaces its template's whole.
func (r *Starter) applyModel(ctx context.Context, run *v1.AgentRun) error {
	name := strings.TrimSpace(r.model)
	if name == "" {
		return nil
	}
	inherited, err := r.inherited(ctx, run)
	if err != nil {
		return fmt.Errorf("--model takes the provider and key from the template: %w", err)
	}
	model := cmp.Or(run.Spec.Model, inherited.Model).DeepCopy()
	switch {
	case len(agentrun.Command(&v1.Settings{Agent: cmp.Or(run.Spec.Agent, inherited.Agent)})) > 0:
		return errors.New("--model has no effect on a command agent, which calls its own")
	case model == nil:
		return errors.New("--model takes the provider and key from the template, which names no model: set one with kubectl agentrun init, or pick another with --template")
	}
	model.Name = name
	run.Spec.Model = model
	return nil
}

// inherited returns the agent, model and repositories that a run's parent and template supply.
func (r *Starter) inherited(ctx context.Context, run *v1.AgentRun) (v1.Settings, error) {
	cluster, err := r.Client()
	if err != nil {
		return v1.Settings{}, err
	}
	var parent v1.AgentRun
	var template v1.AgentTemplate
	if run.Spec.Parent != "" {
		err = cluster.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: run.Spec.Parent}, &parent)
	}
	if named := run.Spec.TemplateName; err == nil && (named != "" || run.Spec.Parent == "") {
		err = cluster.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: cmp.Or(named, v1.DefaultTemplateName)}, &template)
		if named == "" && apierrors.IsNotFound(err) {
			err = nil
		}
	}
	above := cmp.Or(parent.Status.Settings, &parent.Spec.Settings)
	workspace := above.Workspace
	if template.Spec.Workspace != nil && template.Spec.Workspace.Repositories != nil {
		workspace = template.Spec.Workspace
	}
	return v1.Settings{Agent: cmp.Or(template.Spec.Agent, above.Agent), Model: cmp.Or(template.Spec.Model, above.Model), Workspace: workspace}, err
}
