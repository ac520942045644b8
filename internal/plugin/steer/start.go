package steer

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

const (
	// maxStemBytes leaves a generated name room for the names of children.
	maxStemBytes = 20
	// fileLifetime is how long the gateway keeps a person's file for runs to take.
	fileLifetime = time.Hour
	// continuePrompt begins a resumed run's first turn, which a run that has ended would not get from its handoff.
	continuePrompt = "Continue"
)

// NamePrefix makes the start of a run's name from a prompt's first words, for metadata.generateName.
func NamePrefix(prompt string) string {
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
	return cmp.Or(name, "run") + "-"
}

// Retry returns a new run with an old one's spec, to be created. It starts afresh,
// and takes its template as that is now.
func Retry(old *v1.AgentRun) (*v1.AgentRun, error) {
	if old.Spec.Handoff != nil && old.Spec.Handoff.Upload != "" && old.Status.Handoff != nil {
		return nil, fmt.Errorf("%s began with an upload, which serves one run: continue from where it stopped, or send the working copy again", old.Name)
	}
	if len(old.Spec.Files) > 0 && time.Since(old.CreationTimestamp.Time) > fileLifetime {
		return nil, fmt.Errorf("the files that %s was given have expired: give them again with kubectl agentrun retry --file", old.Name)
	}
	return copyOf(old), nil
}

// Resume is Retry with the old run's conversation and files. An empty prompt tells the agent to continue.
func Resume(old *v1.AgentRun, prompt string) (*v1.AgentRun, error) {
	if err := CheckResumable(old); err != nil {
		return nil, err
	}
	run := copyOf(old)
	run.Spec.Handoff, run.Spec.Prompt, run.Spec.Files = &v1.Handoff{FromRun: old.Name}, cmp.Or(prompt, continuePrompt), nil
	return run, nil
}

// CheckResumable says why a new run cannot go on from where this one stopped, if it cannot.
func CheckResumable(run *v1.AgentRun) error {
	status := &run.Status
	// A turn is numbered before set-up, so a first one alone does not show that the agent began.
	began := status.Turn != nil && (status.Turn.Number > 1 || status.Ledger.Checkpoint != "" || status.Usage.ModelCalls > 0 ||
		meta.IsStatusConditionTrue(status.Conditions, v1.ConditionSetupComplete))
	switch {
	case run.Spec.Parent != "":
		return errors.New("a child cannot be continued in a new run: send it a message to bring it back, or retry it afresh")
	case !began && status.Handoff == nil:
		return fmt.Errorf("the agent of %s never began, so there is nothing to continue from: retry it afresh", run.Name)
	}
	return nil
}

func copyOf(old *v1.AgentRun) *v1.AgentRun {
	const mark = "-retry-"
	stem, _, _ := strings.Cut(old.Name, mark)
	run := &v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: old.Namespace, GenerateName: strings.TrimRight(stem[:min(len(stem), 2*maxStemBytes)], "-.") + mark, Labels: agentrun.SharedLabels(old.Labels)},
		Spec:       *old.Spec.DeepCopy(),
	}
	run.Spec.Cancel = ""
	return run
}
