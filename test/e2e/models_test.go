//go:build e2e

package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

// byPrompt gives each run of a tree the replies that stand under its prompt's first line.
func byPrompt(replies map[string][]modelserver.Reply) modelserver.Script {
	return func(request *modelserver.Request) modelserver.Reply {
		line, _, _ := strings.Cut(request.Prompt(), "\n")
		reply := modelserver.Steps(replies[line]...)(request)
		reply.Usage = &modelserver.Usage{Input: 100, CacheRead: 1000, Output: 10}
		return reply
	}
}

func TestEachModelAPIWorksDelegatesWaitsAndFinishes(t *testing.T) {
	t.Parallel()
	for _, api := range modelserver.APIs {
		t.Run(string(api), func(t *testing.T) {
			t.Parallel()
			ns := harness.New(t)
			model := ns.Model(api, byPrompt(map[string][]modelserver.Reply{
				"Lead.": {
					modelserver.Call("write_file", `{"path":"note","content":"a draft\n"}`).Think("First a draft."),
					modelserver.Call("shell", `{"command":`),
					modelserver.Call("run_agents", `{"agents":[{"name":"c","prompt":"Edit."}]}`).Call("wait_for_events", `{"until":"all_children"}`),
					modelserver.Call("merge_agent_changes", `{"name":"c"}`).Call("read_file", `{"path":"note"}`),
					modelserver.Call("finish_task", `{"summary":"Edited."}`),
				},
				"Edit.": {
					modelserver.Call("edit_file", `{"path":"note","old_text":"a draft","new_text":"the final text"}`),
					modelserver.Say("The note is final."),
				},
			}))
			spec := v1.AgentRunSpec{Prompt: "Lead.", Settings: model.Settings()}
			spec.Instructions = "Prefer short notes."
			ns.Run("p", spec)

			status := ns.Succeeds("p").Status
			expect.Equal(t, "the result", status.Result, "Edited.")
			expect.Text(t, "the system prompt", model.Request(1).System, "Prefer short notes.")
			if malformed := model.Request(3).Last().Results[0]; !malformed.IsError {
				t.Errorf("malformed arguments gave %+v", malformed)
			}
			expect.Text(t, "the wake", model.Request(6).Last().Text(), "p-c", "The note is final.")
			expect.Text(t, "the merged file", model.Request(7).Last().Text(), "the final text")

			usage := func(u v1.Usage) []int64 {
				return []int64{u.Turns, u.ModelCalls, *u.InputTokens, *u.OutputTokens, *u.CacheReadTokens}
			}
			expect.Equal(t, "usage", usage(status.Usage), []int64{2, 5, 500, 50, 5000})
			expect.Equal(t, "the tree's usage", usage(status.TreeUsage), []int64{3, 7, 700, 70, 7000})
		})
	}
}

func TestRetriesAgainstARateLimitShowInActivity(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	var lifted atomic.Bool
	model := ns.Model(modelserver.Anthropic, func(*modelserver.Request) modelserver.Reply {
		if lifted.Load() {
			return modelserver.Say("Through.")
		}
		return modelserver.Reply{Failure: &modelserver.Failure{Status: http.StatusTooManyRequests, Message: "Slow down", RetryAfter: 8 * time.Second}}
	})
	ns.Run("a", v1.AgentRunSpec{Prompt: "Begin.", Settings: model.Settings()})
	ns.Await("a", harness.That("retrying", func(run *v1.AgentRun) bool { return strings.Contains(run.Status.Activity, "429") }))
	lifted.Store(true)
	expect.Equal(t, "the activity at the end", ns.Succeeds("a").Status.Activity, "")
	if pause := model.Request(2).Time.Sub(model.Request(1).Time); pause < 8*time.Second {
		t.Errorf("retried after only %s", pause)
	}
}

func TestAModelGetsItsHeadersSeesAnImageAndIsStoppedWhenItRepeatsItself(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Secret("workspace", map[string]string{"id": "made-up-workspace"})
	const pixel = "R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw=="
	model := ns.Model(modelserver.Anthropic, func(request *modelserver.Request) modelserver.Reply {
		if request.Step() == 0 {
			return harness.Shell("echo "+pixel+" | base64 -d >a.gif; which curl jq rg python3 make patch").Call("read_file", `{"path":"a.gif"}`)
		}
		return modelserver.Call("read_file", `{"path":"missing"}`)
	})
	model.Spec.Headers = []v1.NamedValue{{Name: "anthropic-workspace-id", ValueFrom: &v1.ValueSource{SecretKeyRef: v1.SecretKey{Name: "workspace", Key: "id"}}}}
	ns.Run("a", v1.AgentRunSpec{Prompt: "Look.", Settings: model.Settings()})

	status := ns.Await("a", harness.Done()).Status
	expect.Equal(t, "the ending", string(status.Phase)+" "+status.Reason, "Error NoProgress")
	second := model.Request(2)
	expect.Equal(t, "the header", second.Header.Get("Anthropic-Workspace-Id"), "made-up-workspace")
	expect.Equal(t, "the images", second.Last().Images, []string{pixel})
	expect.Text(t, "the image's programs", second.Last().Text(), "/curl", "/jq", "/rg", "/python3", "/make", "/patch")
}
