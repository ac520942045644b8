package session

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

// RunName takes the name from an argument, which may be as -o name prints it.
func RunName(argument string) string {
	argument = strings.TrimSpace(argument)
	kind, name, _ := strings.Cut(argument, "/")
	switch strings.TrimSuffix(strings.ToLower(kind), "."+v1.GroupVersion.Group) {
	case "agentrun", "agentruns", "arun":
		if name != "" {
			return name
		}
	}
	return argument
}

// Connect returns the client of the API server, and the namespace to work in.
func (s *Session) Connect() (client.WithWatch, string, error) {
	cluster, err := s.Client()
	if err != nil {
		return nil, "", err
	}
	namespace, err := s.Namespace()
	return cluster, namespace, err
}

// Run reads the run that an argument names.
func (s *Session) Run(ctx context.Context, argument string) (*v1.AgentRun, error) {
	cluster, namespace, err := s.Connect()
	if err != nil {
		return nil, err
	}
	run := &v1.AgentRun{}
	return run, cluster.Get(ctx, client.ObjectKey{Namespace: namespace, Name: RunName(argument)}, run)
}

// Runs reads the runs that arguments name.
func (s *Session) Runs(ctx context.Context, args []string) (runs []*v1.AgentRun, err error) {
	runs = make([]*v1.AgentRun, len(args))
	for i, argument := range args {
		if runs[i], err = s.Run(ctx, argument); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// CompleteRun completes a verb's first argument with the name of a run.
func (s *Session) CompleteRun(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return s.CompleteNames("AgentRun")(command, args, prefix)
}

// CompleteNames completes with the names of one of the API's kinds.
func (s *Session) CompleteNames(kind string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(v1.GroupVersion.WithKind(kind + "List"))
		cluster, namespace, err := s.Connect()
		if err != nil || cluster.List(command.Context(), list, client.InNamespace(namespace)) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		var names []string
		for _, item := range list.Items {
			if strings.HasPrefix(item.Name, prefix) {
				names = append(names, item.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
