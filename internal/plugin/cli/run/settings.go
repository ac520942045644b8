package run

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/steer"
)

// settings are the flags that go into the run.
type settings struct {
	name, template, parent, labels, image, model string
	repositories, approvals, command             []string
	ttl                                          longDuration
}

// addIdentityFlags adds those that a retry has too.
func (s *settings) addIdentityFlags(cluster *session.Session, command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&s.name, "name", "", "The run's name. The default is made from the prompt, or from the run that is retried")
	flags.StringVarP(&s.template, "template", "t", "", "The AgentTemplate to use instead of the default one")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("template", cluster.CompleteNames("AgentTemplate"))
}

func (s *settings) addFlags(cluster *session.Session, command *cobra.Command) {
	s.addIdentityFlags(cluster, command)
	flags := command.Flags()
	flags.StringVar(&s.parent, "parent", "", "Make it a child of this run")
	flags.StringVarP(&s.labels, "labels", "l", "", "Labels for the run, such as team=web,ticket=412")
	flags.StringVar(&s.image, "image", "", "The image to work in. It needs sh and git")
	flags.StringArrayVar(&s.repositories, "repo", nil, "A repository to clone, as URL or URL#REF. May be repeated")
	flags.StringSliceVar(&s.approvals, "require-approval", nil, "The tools whose calls wait for approval, such as shell")
	flags.Var(&s.ttl, "ttl", "Delete the run so long after its whole tree is done, such as 12h or 7d")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("parent", cluster.CompleteNames("AgentRun"))
}

func (s *settings) build(namespace, prompt string) (*v1.AgentRun, error) {
	set, err := labels.ConvertSelectorToLabelsMap(s.labels)
	if err != nil {
		return nil, fmt.Errorf("--labels: %w", err)
	}
	run := &v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: strings.TrimSpace(s.name), Labels: set},
		Spec: v1.AgentRunSpec{
			Prompt:       prompt,
			TemplateName: strings.TrimSpace(s.template),
			Parent:       session.RunName(s.parent),
			Settings:     v1.Settings{Image: strings.TrimSpace(s.image)},
		},
	}
	if run.Name == "" {
		run.GenerateName = steer.NamePrefix(prompt)
	}
	spec := &run.Spec
	if len(s.command) > 0 {
		spec.Agent = &v1.Agent{}
		for _, word := range s.command {
			spec.Agent.Command = append(spec.Agent.Command, v1.Argument(word))
		}
	}
	if len(s.repositories) > 0 {
		spec.Workspace = &v1.Workspace{}
		for _, repository := range s.repositories {
			url, ref, _ := strings.Cut(strings.TrimSpace(repository), "#")
			spec.Workspace.Repositories = append(spec.Workspace.Repositories, v1.Repository{URL: url, Ref: ref})
		}
	}
	if len(s.approvals) > 0 {
		spec.Approvals = &v1.Approvals{Require: s.approvals}
	}
	switch seconds := math.Ceil(time.Duration(s.ttl).Seconds()); {
	case s.ttl < 0 || seconds > math.MaxInt32:
		return nil, errors.New("--ttl must be between zero and 68 years")
	case s.ttl > 0:
		spec.TTLSecondsAfterDone = new(int32(seconds))
	}
	return run, nil
}
