//go:build e2e

package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/backup"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

// backUp waits until the operator has seen every run and message of a namespace, and copies them.
func backUp(ns *harness.Namespace) (objects []client.Object, err error) {
	err = retry.OnError(persistent, always, func() (err error) {
		objects, err = backup.Take(context.Background(), ns.Client, ns.Name)
		if slices.ContainsFunc(objects, func(object client.Object) bool { return object.GetAnnotations()[v1.IDAnnotation] == "" }) {
			return errors.New("an object has no id yet")
		}
		return err
	})
	return objects, err
}

// recreate deletes the objects of a backup, and creates them again.
func recreate(ns *harness.Namespace, objects []client.Object) error {
	ctx := context.Background()
	for _, step := range []func(client.Object) error{
		func(object client.Object) error { return client.IgnoreNotFound(ns.Client.Delete(ctx, object)) },
		func(object client.Object) error { return client.IgnoreAlreadyExists(ns.Client.Create(ctx, object)) },
	} {
		for _, object := range objects {
			if err := retry.OnError(persistent, func(err error) bool { return !apierrors.IsForbidden(err) }, func() error { return step(object) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestOperatorGoesOnWithRestoredRuns(t *testing.T) {
	ns := harness.New(t)
	manager := ns.Manager()
	ns.Run("done", v1.AgentRunSpec{Prompt: "go", Settings: harness.Script(`cat >>heard; agentrun finish "$(wc -l <heard) turns"`)})
	ns.Run("tree", v1.AgentRunSpec{Prompt: "go", Settings: harness.Script(treeScript)})
	ns.Run("swept", v1.AgentRunSpec{Prompt: "go", Settings: harness.Script("echo afresh")})
	u := user{ns: ns, sent: map[string][]string{}}
	u.send(t, map[string][]string{"tree": {"m1"}, "tree-a": {"m2"}})
	ns.Succeeds("done")
	swept := ns.Succeeds("swept")
	ns.Eventually("the child has passed its message on", func() bool { return slices.Contains(ns.Transcript("tree").InputTexts(), "tree-a/m2") })
	ns.Await("tree-b", harness.Waiting())
	objects, err := backUp(ns)
	expect.NoError(t, err)
	stored := ns.Store()
	ns.Delete(swept)
	ns.Eventually("the deleted run is swept", func() bool { return stored.KiB(swept) == 0 })

	manager.Scale(0)
	expect.NoError(t, recreate(ns, objects))
	// The first of three is labelled before the operator has seen any.
	u.send(t, map[string][]string{"tree-b": {"m9", "m10", "m11"}})
	ns.Kubectl("label", "agentmessage", "user-tree-b-m9", "late=yes")
	manager.Scale(1)

	restored := harness.That("restored", func(run *v1.AgentRun) bool { return run.Status.Ledger.Restore != nil })
	if done := ns.Succeeds("done", restored); done.Status.Result != "1 turns" || done.Status.Execution.Number != 1 {
		t.Errorf("the finished run has %q after %d executions", done.Status.Result, done.Status.Execution.Number)
	}
	ns.Send("done", "again")
	if done := ns.Succeeds("done", harness.Turn(2)); done.Status.Result != "2 turns" {
		t.Errorf("the finished run's files say %q", done.Status.Result)
	}

	_, advice, _ := strings.Cut(ns.Await("swept", harness.Reason(v1.ReasonDataNotFound)).Status.Message, "`kubectl ")
	ns.Kubectl(strings.Fields(strings.TrimSuffix(advice, "`"))...)
	ns.Succeeds("swept")

	u.send(t, map[string][]string{"tree": {"stop"}, "tree-a": {"stop"}, "tree-b": {"stop"}})
	ns.Succeeds("tree", restored, harness.True(v1.ConditionTreeDone))
	checkTree(t, ns, "tree", u.sent)
	ns.Eventually("every message is delivered and owned", func() bool {
		var messages v1.AgentMessageList
		ns.List(&messages)
		return !slices.ContainsFunc(messages.Items, func(m v1.AgentMessage) bool {
			return m.Status.Phase != v1.MessageDelivered || len(m.OwnerReferences) != 1
		})
	})
}

func TestALabelDoublesNoMessage(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("solo", v1.AgentRunSpec{Prompt: "go", Settings: harness.Script(soloScript)})
	u := user{ns: ns, sent: map[string][]string{}, labels: true}
	var texts []string
	for i := range 20 {
		texts = append(texts, fmt.Sprint("m", i))
	}
	u.send(t, map[string][]string{"solo": append(texts, "stop")})
	if run := checkSolo(t, ns, "solo", u.sent); run.Status.Ledger.Inbox.Accepted != 22 {
		t.Errorf("the run has accepted %d inputs", run.Status.Ledger.Inbox.Accepted)
	}
}
