package run

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/text/unicode/norm"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// maxStemBytes leaves a generated name room for the names of children.
const maxStemBytes = 20

// settings are the flags that go into the run.
type settings struct {
	name, template, parent, labels, image string
	repositories, approvals, command      []string
	ttl                                   time.Duration
}

func (s *settings) addFlags(cluster *session.Session, command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&s.name, "name", "", "The run's name. The default is made from the prompt")
	flags.StringVarP(&s.template, "template", "t", "", "The AgentTemplate to use instead of the default one")
	flags.StringVar(&s.parent, "parent", "", "Make it a child of this run")
	flags.StringVarP(&s.labels, "labels", "l", "", "Labels for the run, such as team=web,ticket=412")
	flags.StringVar(&s.image, "image", "", "The image to work in. It needs sh and git")
	flags.StringArrayVar(&s.repositories, "repo", nil, "A repository to clone, as URL or URL#REF. May be repeated")
	flags.StringSliceVar(&s.approvals, "require-approval", nil, "The tools whose calls wait for approval, such as shell")
	flags.DurationVar(&s.ttl, "ttl", 0, "Delete the run so long after its whole tree is done")
	// These fail only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("template", cluster.CompleteNames("AgentTemplate"))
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
		run.GenerateName = stem(prompt) + "-"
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
	switch seconds := math.Ceil(s.ttl.Seconds()); {
	case s.ttl < 0 || seconds > math.MaxInt32:
		return nil, errors.New("--ttl must be between zero and 68 years")
	case s.ttl > 0:
		spec.TTLSecondsAfterDone = new(int32(seconds))
	}
	return run, nil
}

// stem makes the start of a name from a prompt's first words.
func stem(prompt string) string {
	plain := strings.Map(func(r rune) rune {
		switch r = unicode.ToLower(r); {
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
			return r
		case unicode.Is(unicode.Mn, r):
			return -1
		}
		return ' '
	}, norm.NFD.String(plaintext.Printable(prompt)))
	var name string
	for word := range strings.FieldsSeq(plain) {
		longer := strings.TrimPrefix(name+"-"+word, "-")
		if len(longer) > maxStemBytes {
			break
		}
		name = longer
	}
	return cmp.Or(name, "run")
}
