package main

import (
	"flag"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/manager/operator"
)

// parse returns the options, and whatever the user would be told is wrong.
func parse(t *testing.T, args ...string) (options operator.Options, complaint string) {
	commandLine, osArgs := flag.CommandLine, os.Args
	defer func() { flag.CommandLine, os.Args = commandLine, osArgs }()
	t.Setenv("POD_NAMESPACE", "operators")
	flag.CommandLine, os.Args = flag.NewFlagSet("manager", flag.ContinueOnError), append([]string{"manager", "--worker-image=worker"}, args...)
	var printed strings.Builder
	flag.CommandLine.SetOutput(&printed)
	flag.CommandLine.Usage = func() {}
	options, err := parseFlags(&slog.LevelVar{})
	if err != nil {
		printed.WriteString(err.Error())
	}
	return options, printed.String()
}

func TestTheDefaults(t *testing.T) {
	options, complaint := parse(t)
	if complaint != "" || options.GatewayURL != "https://agentrun-gateway.operators.svc" || !options.Gates.Enabled(operator.WaitForEventsPhase) ||
		options.WatchNamespaces != nil || options.StoreLimits.Transcript != 512<<20 {
		t.Errorf("got %+v, %q", options, complaint)
	}
}

func TestListsTakeStraySpacesAndCommas(t *testing.T) {
	options, complaint := parse(t, "--namespaces= a, b,\r\n", "--ceilings=maxTurns=7, maxDepth=0,", "--feature-gates=WaitForEventsPhase=false", "--max-transcript-size=1Ki")
	if complaint != "" || !slices.Equal(options.WatchNamespaces, []string{"a", "b"}) || *options.Ceilings.MaxTurns != 7 || *options.Ceilings.MaxDepth != 0 ||
		options.Gates.Enabled(operator.WaitForEventsPhase) || options.StoreLimits.Transcript != 1024 {
		t.Errorf("got %+v, %q", options, complaint)
	}
}

func TestABadFlagIsRefusedWithItsFault(t *testing.T) {
	for args, want := range map[string]string{
		"--worker-image=":                "--worker-image is required",
		"--ceilings=maxTruns=1":          "the limits are maxDepth",
		"--ceilings=maxTurns=many":       "maxTurns needs a whole number",
		"--ceilings=maxTurns=0":          "would let nothing run",
		"--ceilings=maxDepth=-1":         "would let nothing run",
		"--feature-gates=Unknown=true":   "unrecognized feature gate: Unknown",
		"--max-transcript-size=large":    "max-transcript-size",
		"--max-tree-files-size=0":        "must be more than 0",
		"--gateway-url=http://gateway":   "must be an https URL",
		"--gateway-url=gateway:8443":     "must be an https URL",
		"--leader-elect true --ceilings": `unexpected argument "true"`,
		"--log-level=loud":               "log-level",
		"--worker-pull-secrets=a,B/c":    `"B/c" is not the name of a Secret`,
		"--ca-bundle-dir=.":              "--ca-bundle-dir: flags.go: it holds no PEM certificate",
	} {
		if _, complaint := parse(t, strings.Fields(args)...); !strings.Contains(complaint, want) {
			t.Errorf("with %s got %q, want %q", args, complaint, want)
		}
	}
}
