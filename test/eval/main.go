// Command eval gives small tasks to the built-in agent and to OpenCode, as real runs on
// the throw-away cluster and on the same model, and has a program judge each. Its
// arguments pick tasks by name. It runs under hack/with-model.sh, which names the model.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"k8s.io/klog/v2"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/agents"
	"agentrun.dev/agentrun/test/harness"
)

const builtIn = "BuiltIn"

var (
	agentNames   = flag.String("agents", builtIn+","+string(v1.PresetOpenCode), "the agents, separated by commas: "+builtIn+", or presets")
	timeout      = flag.Duration("timeout", 2*time.Minute, "the time for one task")
	outputTokens = flag.Int("output-tokens", 2048, "the most tokens in one answer")
	transcripts  = flag.String("transcripts", "bin/eval", "the folder that gets each run's transcript")
)

func main() {
	log.SetFlags(0)
	controllerlog.SetLogger(klog.Background())
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	p := harness.NewProgram("eval")
	err := run(ctx, p, flag.Args())
	stop()
	if p.Close(); err != nil {
		log.Fatal("eval: ", err)
	}
}

func run(ctx context.Context, p *harness.Program, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(*transcripts, 0o755); err != nil {
		return err
	}
	ns := harness.New(p)
	model, err := modelFromEnvironment(ns)
	if err != nil {
		return err
	}
	var scores []score
	for agent := range strings.SplitSeq(*agentNames, ",") {
		score := score{agent: strings.TrimSpace(agent)}
		settings := v1.Settings{Model: model}
		if score.agent != builtIn {
			settings.Agent, settings.Image = &v1.Agent{ACP: &v1.ACPAgent{Preset: v1.ACPPreset(score.agent)}}, agents.Image()
		}
		for _, task := range chosen {
			name := strings.ToLower(score.agent) + "-" + task.name
			outcome := task.attempt(ctx, ns, name, settings, *timeout)
			if ctx.Err() != nil {
				return errors.Join(ctx.Err(), report(os.Stdout, model.Name, chosen, append(scores, score)))
			}
			log.Printf("%s: %s", name, cmp.Or(outcome.fault, "passed"))
			score.outcomes = append(score.outcomes, outcome)
			if err := os.WriteFile(filepath.Join(*transcripts, name+".txt"), []byte(ns.Transcript(name).String()), 0o644); err != nil {
				return err
			}
		}
		scores = append(scores, score)
	}
	log.Printf("The transcripts are in %s.", *transcripts)
	return report(os.Stdout, model.Name, chosen, scores)
}

func choose(names []string) ([]task, error) {
	var known []string
	for _, task := range tasks {
		known = append(known, task.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no task is named %q: the tasks are %v", name, known)
		}
	}
	return slices.DeleteFunc(slices.Clone(tasks), func(task task) bool { return len(names) > 0 && !slices.Contains(names, task.name) }), nil
}

func modelFromEnvironment(ns *harness.Namespace) (*v1.Model, error) {
	window, err := strconv.ParseInt(cmp.Or(os.Getenv("MODEL_CONTEXT"), "0"), 10, 32)
	if err != nil {
		return nil, fmt.Errorf("MODEL_CONTEXT must be a number of tokens: %w", err)
	}
	model := &v1.Model{
		Provider: v1.ModelProvider(cmp.Or(os.Getenv("MODEL_PROVIDER"), string(v1.ProviderOpenAI))), API: v1.OpenAIAPI(os.Getenv("MODEL_API")),
		Name: os.Getenv("MODEL"), BaseURL: os.Getenv("MODEL_URL"),
		ContextWindowTokens: int32(window), MaxOutputTokens: int32(*outputTokens),
	}
	if key := os.Getenv("MODEL_KEY"); key != "" {
		model.APIKeySecretRef = &v1.SecretKey{Name: ns.Secret("llm", map[string]string{"apiKey": key}).Name, Key: "apiKey"}
	}
	return model, nil
}
