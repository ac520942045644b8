package gateway_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/memcluster"
)

// says checks each child's error: it holds the words, or is empty if they are.
func (b *bench) says(refusals []string, words ...string) {
	b.t.Helper()
	b.require(slices.EqualFunc(refusals, words, func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }), refusals)
}

func (b *bench) count(runs, messages int) {
	b.t.Helper()
	got := []int{len(memcluster.All[*v1.AgentRun](b.Cluster)), len(memcluster.All[*v1.AgentMessage](b.Cluster))}
	b.require(got[0] == runs && got[1] == messages, got)
}

// failWrite has one of the manager's next writes fail.
func (b *bench) failWrite(nth int, err error) {
	b.manager.AroundWrite = func(write func() error) error {
		if nth--; nth == 0 {
			return err
		}
		return write()
	}
}

var tooLong = strings.Repeat("x", workerenv.MaxTextBytes+1)

func TestSpawning(t *testing.T) {
	cases{
		"a child is owned by its parent, has the prompt unchanged, and idles for no time": func(b *bench, p *worker) {
			const prompt = "é \"$(HOME)\"\r\n"
			b.says(p.spawn("a", prompt), "")
			child := b.Run("p-a")
			b.require(metav1.IsControlledBy(child, b.Run("p")) && child.Spec.Parent == "p" && child.Spec.Prompt == prompt, child)
			b.require(*child.Spec.IdleOnCompleteSeconds == 0, child.Spec)
		},
		"a repeated call creates nothing twice": func(b *bench, p *worker) {
			b.says(p.spawn("a", "go", "b", "go"), "", "")
			b.manager.Settle()
			b.says(p.spawn("a", "go", "b", "go"), "", "")
			b.count(3, 0)
		},
		"a bad child comes back as its own error, and the others are created": func(b *bench, p *worker) {
			b.says(p.spawn("Bad Name", "go", "a", "go", "a", "again", "long", tooLong, "parent", "go"), "cannot name", "", "taken", "limit is", "cannot name")
			b.count(2, 0)
		},
		"a name is taken by a child with another prompt, or from an earlier turn": func(b *bench, p *worker) {
			b.says(p.spawn("a", "go"), "")
			b.manager.Settle()
			b.says(p.spawn("a", "other"), "taken")
			b.Tell("p", "more")
			b.manager.Settle()
			p.finish(1)
			b.says(p.spawn("a", "go"), "taken")
			b.require(len(b.Run("p").Status.Children) == 1, b.Run("p").Status.Children)
		},
		"a stranger of the child's name is not adopted": func(b *bench, p *worker) {
			b.Start("p-a", v1.AgentRunSpec{Prompt: "go"})
			b.says(p.spawn("a", "go"), "taken")
			b.require(len(b.Run("p").Status.Children) == 0, b.Run("p").Status.Children)
		},
		"a limit comes back as the error of the children past it": func(b *bench, _ *worker) {
			q := b.start("q", v1.AgentRunSpec{Prompt: "go", Settings: v1.Settings{Limits: &v1.Limits{MaxChildren: new(int64(1))}}})
			b.says(q.spawn("a", "go", "b", "go"), "", "maxChildren")
		},
		"a worker that has had no turn is refused, even under the name of a child applied by hand": func(b *bench, _ *worker) {
			q := b.start("q", v1.AgentRunSpec{})
			b.Start("q-a", v1.AgentRunSpec{Parent: "q"})
			b.manager.Settle()
			b.says(q.spawn("a", ""), "only during a turn")
		},
		"the API server's refusal comes back as the child's error": func(b *bench, p *worker) {
			b.failWrite(2, apierrors.NewForbidden(schema.GroupResource{}, "p-a", errors.New("exceeded quota")))
			b.says(p.spawn("a", "go"), "exceeded quota")
			b.require(len(b.Run("p").Status.Children) == 0, b.Run("p").Status.Children)
		},
		"the API server's failure is one to try again": func(b *bench, p *worker) {
			b.failWrite(2, apierrors.NewServiceUnavailable("restarting"))
			_, err := call(b, p.Spawn, &pb.SpawnRequest{Children: []*pb.SpawnRequest_Child{{Name: "a", Prompt: "go"}}})
			b.refused(err, connect.CodeUnavailable, "restarting")
			b.says(p.spawn("a", "go"), "")
		},
		"a starting API server's refusal of the operator itself is one to try again": func(b *bench, p *worker) {
			b.failWrite(2, apierrors.NewForbidden(schema.GroupResource{}, "", errors.New(`User "manager" cannot create resource "agentruns"`)))
			_, err := call(b, p.Spawn, &pb.SpawnRequest{Children: []*pb.SpawnRequest_Child{{Name: "a", Prompt: "go"}}})
			b.refused(err, connect.CodeUnavailable, "cannot create resource")
		},
		"only a child's files can be asked for": func(b *bench, p *worker) {
			checkpoint := strings.Repeat("a", 64)
			_, err := call(b, p.Spawn, &pb.SpawnRequest{Checkpoint: checkpoint, Children: []*pb.SpawnRequest_Child{{Name: "a"}}})
			b.must(err)
			b.start("q", v1.AgentRunSpec{})
			files, err := call(b, p.GetChildFiles, &pb.GetChildFilesRequest{Name: "a"})
			b.require(files.GetBaseCheckpoint() == checkpoint && files.GetCheckpoint() == checkpoint, err)
			_, err = call(b, p.GetChildFiles, &pb.GetChildFilesRequest{Name: "q"})
			b.refused(err, connect.CodeFailedPrecondition, "no child named")
		},
	}.check(t)
}

func TestSending(t *testing.T) {
	cases{
		"a message names its sender, and reaches a child spawned a moment ago": func(b *bench, p *worker) {
			p.spawn("a", "go")
			b.must(p.send("1", "a", "hello"))
			message := memcluster.All[*v1.AgentMessage](b.Cluster)[0]
			b.require(reflect.DeepEqual(message.Spec, v1.AgentMessageSpec{Run: "p-a", From: "p", Text: "hello"}) && metav1.IsControlledBy(message, b.Run("p-a")), message)
		},
		"a repeated call sends nothing twice, even if the first reached the limit": func(b *bench, _ *worker) {
			q := b.start("q", v1.AgentRunSpec{Prompt: "go", Settings: v1.Settings{Limits: &v1.Limits{MaxMessages: new(int64(2))}}})
			q.spawn("a", "go")
			for _, id := range []string{"1", "1", "2", "2"} {
				b.must(q.send(id, "a", "hello"))
				b.manager.Settle()
			}
			b.refused(q.send("3", "a", "hello"), connect.CodeFailedPrecondition, "maxMessages")
			b.count(3, 2)
		},
		"a child that was spawned through another replica is known": func(b *bench, p *worker) {
			stale := newBench(b.t, b.Cluster)
			p.spawn("a", "go")
			b.must(stale.caller(p.headers).send("1", "a", "hello"))
		},
		"a message is refused with words for the agent": func(b *bench, p *worker) {
			b.start("q", v1.AgentRunSpec{})
			p.spawn("a", "go")
			for words, err := range map[string]error{
				"to itself":           p.send("1", "p", "hello"),
				"no run of this tree": p.send("1", "q", "hello"),
				"has no parent":       p.send("1", "parent", "hello"),
				"is empty":            p.send("1", "a", " \r\n"),
				"the limit is 131072": p.send("1", "a", tooLong),
			} {
				b.refused(err, connect.CodeFailedPrecondition, words)
			}
			b.count(3, 0)
		},
	}.check(t)
}

func TestPreparingAWait(t *testing.T) {
	all := &pb.PrepareWaitRequest{Wait: &pb.WaitForEvents{Until: pb.WaitForEvents_UNTIL_ALL_CHILDREN}, InputsThrough: 1}
	cases{
		"the feature gate is read at each call, and with it off the call is opaque": func(b *bench, p *worker) {
			request := &pb.PrepareWaitRequest{Use: &pb.ToolUse{Id: "1"}, Wait: &pb.WaitForEvents{IdleTimeoutSeconds: new(int64(60))}}
			for _, on := range []bool{true, false, true} {
				b.manager.WaitsArePhases = on
				answer, err := call(b, p.PrepareWait, request)
				b.must(err)
				got := answer.GetCall()
				b.require(got.GetUse().GetId() == "1" && proto.Equal(got.GetWaitForEvents(), request.GetWait()) == on && (got.GetServer() == nil) == on, got)
			}
		},
		"waiting for all children is refused without any": func(b *bench, p *worker) {
			_, err := call(b, p.PrepareWait, all)
			b.refused(err, connect.CodeFailedPrecondition, "nothing to wait for")
		},
		"a child that was spawned through another replica counts": func(b *bench, p *worker) {
			stale := newBench(b.t, b.Cluster)
			p.spawn("a", "go")
			_, err := call(b, stale.caller(p.headers).PrepareWait, all)
			b.must(err)
		},
	}.check(t)
}
