// Package doctor is the verb that checks the installation and a namespace.
package doctor

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

const checkTimeout = 20 * time.Second

// verdict is the word that starts a finding's line.
type verdict string

const (
	good    verdict = "ok"
	warning verdict = "warn"
	broken  verdict = "FAIL"
)

var colours = map[verdict]display.Colour{good: display.Green, warning: display.Yellow, broken: display.Red}

type finding struct {
	verdict verdict
	text    string
	// mend says what to do about it.
	mend string
}

// failed is the finding of a check that could not be made.
func failed(err error) finding {
	if apierrors.IsForbidden(err) {
		return finding{verdict: warning, text: "not checked: " + err.Error()}
	}
	return finding{verdict: broken, text: err.Error()}
}

type doctor struct {
	*session.Session
	cluster   client.WithWatch
	namespace string
}

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Check the installation and a namespace, and say how to mend what is wrong",
		Long:    "Check the installation and a namespace, and say how to mend what is wrong. It changes nothing, and exits with 1 if a check fails.",
		Example: "  kubectl agentrun doctor -n web",
		Args:    session.Arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			cluster, namespace, err := s.Connect()
			if err != nil {
				return err
			}
			return doctor{s, cluster, namespace}.examine(command.Context())
		},
	}
}

func (d doctor) examine(ctx context.Context) error {
	var outcome error
	for _, check := range []struct {
		name string
		run  func(context.Context) finding
		// vital checks are what all later ones rest on.
		vital bool
	}{
		{"API", d.api, true},
		{"policies", d.policies, false},
		{"volume", d.volume, false},
		{"manager", d.manager, false},
		{"gateway", d.gateway, false},
		{"namespace", d.namespaceExists, true},
		{"rights", d.rights, false},
		{"store", d.room, false},
		{"template", d.template, false},
		{"triggers", d.triggers, false},
		{"runs", d.runs, false},
	} {
		patient, cancel := context.WithTimeout(ctx, checkTimeout)
		found := check.run(patient)
		cancel()
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := d.print(check.name, found); err != nil {
			return err
		}
		if found.verdict == broken {
			if outcome = (session.ExitError{Status: 1}); check.vital {
				break
			}
		}
	}
	return outcome
}

func (d doctor) print(name string, found finding) error {
	text := found.text
	if found.mend != "" {
		text += "\nTo mend it: " + found.mend
	}
	text = strings.ReplaceAll(plaintext.Printable(text), "\n", "\n"+strings.Repeat(" ", 17))
	word := output.TerminalOf(d.Out).Paint(colours[found.verdict], fmt.Sprintf("%-4s", found.verdict))
	_, err := io.WriteString(d.Out, fmt.Sprintf("%s  %-9s  %s\n", word, name, text))
	return err
}
