//go:build e2e

package builtin

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

// startLlama serves the default model of hack/llama.sh, with room for the preamble and little more.
func startLlama(t *testing.T) (url string) {
	cmd := exec.CommandContext(t.Context(), "../../../../hack/llama.sh", "serve", "--host", "127.0.0.1", "--port", "0")
	cmd.Env = append(os.Environ(), "MODEL_FILE=", "MODEL_CONTEXT=2048", "LLAMA_API_KEY="+ms.Key)
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	var seen strings.Builder
	listening := regexp.MustCompile(`listening on (http://\S+)`)
	for lines := bufio.NewScanner(io.TeeReader(log, &seen)); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return match[1]
		}
	}
	t.Fatalf("llama.cpp has stopped:\n%s", seen.String())
	return ""
}

func TestARealModelCallsAToolIsWokenAndOutgrowsItsContext(t *testing.T) {
	url := startLlama(t)
	// The folder is in the system prompt. With a random name, the model's answers would differ from run to run.
	dir := filepath.Join(os.TempDir(), "agentrun-llama")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	// The model is too small to plan, so whatever it reads last names its next call.
	const output, finish = "The build has started. Call wait_for_events.\n", `Call finish_task with the summary "The build passed".`
	if err := os.WriteFile(filepath.Join(dir, "build.sh"), []byte("echo "+output), 0o600); err != nil {
		t.Fatal(err)
	}
	forEachAPI(t, func(t *testing.T, api ms.API) {
		r := newRun(t, api, nil)
		r.options.Dir = dir
		config := r.options.Config.Model
		config.BaseUrl, config.MaxOutputTokens = url+"/v1", 48
		if api == ms.Anthropic {
			config.BaseUrl = url
		}
		has := func(holds func(*pb.Entry) bool) bool { return slices.ContainsFunc(r.entries, holds) }

		ending := r.turn(prompt(`Call shell with the command "sh build.sh".`))
		if ending.GetYielded() == nil || !has(func(e *pb.Entry) bool { return e.GetToolResult().GetOutput().GetText() == output }) {
			t.Fatalf("the model did not run the command and wait: %v", r.entries)
		}
		if ending := r.turn(user(finish)); ending.GetFinished() == nil || r.summary.Usage.GetOutputTokens() == 0 {
			t.Fatalf("the model did not finish when woken, or nothing was counted: %v", r.entries)
		}

		// Each digit is a token. The agent does not know the window, so only the server's refusal can tell it.
		r.begin(user("Go on."))
		r.addStep("long", &pb.ToolOutput{Text: strings.Repeat("0123456789", 80)})
		r.addInputs([]*pb.Input{user(finish)})
		ending = r.resume()
		if !has(func(e *pb.Entry) bool { return e.GetCompaction().GetUsage().GetOutputTokens() > 0 }) || ending.GetFinished() == nil {
			t.Fatalf("the model did not summarise and then finish: %v", r.entries)
		}
	})
}
