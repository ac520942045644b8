//go:build e2e

package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

var (
	chaosSeed     = flag.Uint64("chaos.seed", 1, "picks the order of faults, their victims and the messages' recipients")
	chaosTrees    = flag.Int("chaos.trees", 3, "how many trees of a parent and two children")
	chaosMessages = flag.Int("chaos.messages", 90, "how many messages the user sends; the children pass theirs on")
	chaosRounds   = flag.Int("chaos.rounds", 1, "how often to play all faults")
)

const faultInterval = 1500 * time.Millisecond

// treeScript notes each input in a file. A child passes each message on, and ends with
// its file on "stop". The root ends with its own once it and both children have stopped.
const treeScript = `
texts=$(grep -o '"text":"[^"]*"' | cut -d'"' -f4)
[ "$AGENTRUN_PARENT/$AGENTRUN_TURN" != /1 ] || agentrun spawn a go b go
echo "$texts" >>heard
if [ -z "$AGENTRUN_PARENT" ]; then
  [ "$(grep -c stop heard)" = 3 ] && exec agentrun finish "$(xargs <heard)"
else
  for text in $texts; do
    case $text in
      m*) agentrun send parent "$AGENTRUN_NAME/$text" ;;
      stop) exec agentrun finish "$AGENTRUN_NAME/$(paste -sd, heard)" ;;
    esac
  done
fi
agentrun wait`

// soloScript notes each input in a file, unless a turn that was cancelled has done so, and ends with that file on "stop".
const soloScript = `
for text in $(grep -o '"text":"[^"]*"' | cut -d'"' -f4); do
  grep -qsx "$text" heard || echo "$text" >>heard
done
grep -qx stop heard && exec agentrun finish "$(xargs <heard)"
agentrun wait`

// solos are the runs that are cancelled now and then.
var solos = []string{"solo0", "solo1"}

func TestOperatorLosesNothingInChaos(t *testing.T) {
	s3 := installOnS3(t, harness.NewForOutages)
	ns, random := s3.ns, rand.New(rand.NewPCG(*chaosSeed, 0))
	var roots, runs []string
	for i := range *chaosTrees {
		name := fmt.Sprintf("tree%02d", i)
		spec := v1.AgentRunSpec{Prompt: "go", Settings: harness.Script(treeScript)}
		spec.IdleOnCompleteSeconds, spec.Limits = new(int32(0)), &v1.Limits{MaxRestarts: new(int64(100))}
		if i%3 == 0 {
			spec.Wait = &v1.WaitSettings{HibernateAfterSeconds: new(int32(8))}
		}
		ns.Run(name, spec)
		roots, runs = append(roots, name), append(runs, name, name+"-a", name+"-b")
	}

	for _, name := range solos {
		spec := v1.AgentRunSpec{Prompt: "go", Settings: harness.Script(soloScript)}
		spec.Limits = &v1.Limits{MaxRestarts: new(int64(100))}
		ns.Run(name, spec)
		runs = append(runs, name)
	}

	user, count := user{ns: ns, sent: map[string][]string{}, labels: true}, 0
	faults, played, start := schedule(random, *chaosRounds), map[string]int{}, time.Now()
	for i, fault := range faults {
		t.Logf("%s: fault %d of %d, after %d messages: %s", time.Since(start).Round(time.Second), i+1, len(faults), count, fault.name)
		var striking sync.WaitGroup
		victim := random.Int()
		if fault.strike == nil {
			restoreAll(t, ns, runs)
			played[fault.name]++
			continue
		}
		striking.Go(func() {
			defer time.Sleep(faultInterval)
			if err := retry.OnError(persistent, always, func() error { return fault.strike(s3, victim) }); err != nil {
				t.Errorf("playing %s: %v", fault.name, err)
			}
			played[fault.name]++
		})
		batch := map[string][]string{}
		for ; count < (i+1)**chaosMessages/len(faults); count++ {
			run := runs[random.IntN(len(runs))]
			batch[run] = append(batch[run], fmt.Sprint("m", count))
		}
		user.send(t, batch)
		striking.Wait()
	}
	calm := time.Now()
	stops := map[string][]string{}
	for _, name := range runs {
		stops[name] = []string{"stop"}
	}
	user.send(t, stops)

	for _, root := range roots {
		ns.Succeeds(root, harness.True(v1.ConditionTreeDone))
	}
	t.Logf("seed %d: %s of faults, and all was done %s later: %v", *chaosSeed, calm.Sub(start).Round(time.Second), time.Since(calm).Round(time.Second), played)
	t.Run("nothing is lost, doubled or out of order", func(t *testing.T) {
		for _, root := range roots {
			t.Run(root, func(t *testing.T) {
				t.Parallel()
				checkTree(t, ns.For(t), root, user.sent)
			})
		}
	})
	for _, name := range solos {
		checkSolo(t, ns, name, user.sent)
	}
	checkTotals(t, ns)
}

// restoreAll stops the managers, and creates every run and message anew.
func restoreAll(t *testing.T, ns *harness.Namespace, runs []string) {
	t.Helper()
	for _, name := range runs {
		ns.Await(name, harness.That("annotated", func(run *v1.AgentRun) bool { return run.Annotations[v1.IDAnnotation] != "" }))
	}
	_, err := backUp(ns)
	expect.NoError(t, err)
	manager := ns.Manager()
	manager.Scale(0)
	// The agents have sent more since, and all of it is to be in the backup.
	objects, err := backUp(ns)
	expect.NoError(t, err)
	expect.NoError(t, recreate(ns, objects))
	manager.Scale(2)
}

// checkSolo checks that the program has read each text, and that the transcript has each once and in order.
func checkSolo(t *testing.T, ns *harness.Namespace, name string, sent map[string][]string) *v1.AgentRun {
	t.Helper()
	run, want := ns.Await(name, harness.Reason(v1.ReasonTaskFinished)), slices.Concat([]string{"go"}, sent[name])
	if read, stored := strings.Fields(run.Status.Result), ns.Transcript(name).InputTexts(); !slices.Equal(read, want) || !slices.Equal(stored, want) {
		t.Errorf("%s has read %q and stored %q, want %q", name, read, stored, want)
	}
	return run
}

// persistent outlasts a restart of the API server.
var persistent = wait.Backoff{Duration: 300 * time.Millisecond, Steps: 600}

func always(error) bool { return true }

// user sends messages as a careful client does: under fixed names, until each is acknowledged.
type user struct {
	ns   *harness.Namespace
	sent map[string][]string
	// labels has each message labelled as soon as it exists, as a policy engine would.
	labels bool
}

// send sends each run its texts, in order.
func (u user) send(t *testing.T, batch map[string][]string) {
	t.Helper()
	var senders errgroup.Group
	for run, texts := range batch {
		u.sent[run] = append(u.sent[run], texts...)
		senders.Go(func() error {
			for _, text := range texts {
				err := retry.OnError(persistent, always, func() error {
					message := &v1.AgentMessage{
						ObjectMeta: metav1.ObjectMeta{Namespace: u.ns.Name, Name: "user-" + run + "-" + text},
						Spec:       v1.AgentMessageSpec{Run: run, Text: text},
					}
					if err := client.IgnoreAlreadyExists(u.ns.Client.Create(t.Context(), message)); err != nil || !u.labels {
						return err
					}
					label := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"seen":"yes"}}}`))
					return u.ns.Client.Patch(t.Context(), message, label, client.FieldOwner("policy-engine"))
				})
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	expect.NoError(t, senders.Wait())
}

func checkTree(t *testing.T, ns *harness.Namespace, root string, sent map[string][]string) {
	t.Helper()
	told := func(name string) []string { return slices.Concat([]string{"go"}, sent[name]) }
	want := map[string][]string{"": told(root)}
	for _, child := range []string{root + "-a", root + "-b"} {
		checkRun(t, ns, child, map[string][]string{"": told(child)})
		for _, text := range sent[child][:len(sent[child])-1] {
			want[child] = append(want[child], child+"/"+text)
		}
		// Its ending, which holds its file, comes after its messages.
		want[child] = append(want[child], child+"/"+strings.Join(told(child), ","))
	}
	run, texts := checkRun(t, ns, root, want)
	if files := strings.Fields(run.Status.Result); !slices.Equal(files, texts) {
		t.Errorf("%s has %q in its files, and %q in its transcript", root, files, texts)
	}
}

// checkRun checks that a transcript has each sender's texts once and in order, and each turn once.
func checkRun(t *testing.T, ns *harness.Namespace, name string, want map[string][]string) (*v1.AgentRun, []string) {
	t.Helper()
	run := ns.Succeeds(name)
	entries := ns.Transcript(run.Name)
	got, started, ended := map[string][]string{}, int64(0), int64(0)
	for _, entry := range entries {
		switch {
		case entry.GetInput() != nil:
			input := entry.GetInput()
			from := input.GetFrom()
			if from == run.Spec.Parent {
				from = ""
			}
			got[from] = append(got[from], input.GetText())
		case entry.GetTurnStarted() != nil:
			started++
		case entry.GetTurnEnded() != nil:
			ended++
		}
	}
	// Maps print in the order of their keys.
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s has the inputs\n%v, want\n%v", name, got, want)
	}
	if turns := run.Status.Usage.Turns; started != turns || ended != turns {
		t.Errorf("%s had %d turns, and its transcript starts %d and ends %d", name, turns, started, ended)
	}
	return run, entries.InputTexts()
}

func checkTotals(t *testing.T, ns *harness.Namespace) {
	t.Helper()
	var messages v1.AgentMessageList
	ns.Eventually("every message says that it is delivered", func() bool {
		ns.List(&messages)
		return !slices.ContainsFunc(messages.Items, func(m v1.AgentMessage) bool { return m.Status.Phase != v1.MessageDelivered })
	})
	var runs v1.AgentRunList
	ns.List(&runs)
	if len(runs.Items) != 3**chaosTrees+len(solos) {
		t.Errorf("there are %d runs in %d trees of three", len(runs.Items), *chaosTrees)
	}
	var turns, executions int64
	for _, run := range runs.Items {
		turns, executions = turns+run.Status.Usage.Turns, executions+int64(run.Status.Execution.Number)
	}
	t.Logf("%d runs, %d messages, %d turns, %d executions", len(runs.Items), len(messages.Items), turns, executions)
}
