package steer_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/steer"
	"agentrun.dev/agentrun/test/memcluster"
)

// lossy fails one create for each of its errors. Unless that is a refusal, the object is created all the same.
type lossy struct {
	client.Client
	errs []error
}

func (l *lossy) Create(ctx context.Context, object client.Object, _ ...client.CreateOption) error {
	if len(l.errs) == 0 {
		return l.Client.Create(ctx, object)
	}
	err := l.errs[0]
	if l.errs = l.errs[1:]; !apierrors.IsBadRequest(err) {
		_ = l.Client.Create(ctx, object.DeepCopyObject().(client.Object))
	}
	return err
}

func blockedOn(kind v1.BlockedKind) *v1.AgentRun {
	return &v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: memcluster.Namespace, Name: "p"},
		Status:     v1.AgentRunStatus{BlockedAction: &v1.BlockedAction{ID: "id", Kind: kind}},
	}
}

func TestSend(t *testing.T) {
	refusal := apierrors.NewBadRequest("no")
	for name, c := range map[string]struct {
		errs     []error
		want     error
		messages int
	}{
		"creates one message though replies are lost": {[]error{io.EOF, apierrors.NewTimeoutError("late", 0)}, nil, 1},
		"says that it does not know, if all are lost": {[]error{io.EOF, io.EOF, io.EOF}, steer.ErrNoAnswer, 1},
		"does not repeat what was refused":            {[]error{refusal}, refusal, 0},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, message := memcluster.New(t), steer.Message(blockedOn(v1.BlockedOnQuestion), "yes")
			err := steer.Send(t.Context(), &lossy{cluster, c.errs}, message)
			if got := len(memcluster.All[*v1.AgentMessage](cluster)); !errors.Is(err, c.want) || got != c.messages || err == nil && message.UID == "" {
				t.Errorf("got %v and %d messages, with %+v", err, got, message)
			}
		})
	}
}

func TestANameServesOneText(t *testing.T) {
	cluster := memcluster.New(t)
	send := func(run *v1.AgentRun, text string) error {
		message := steer.Message(run, text)
		message.Name = "once"
		return steer.Send(t.Context(), cluster, message)
	}
	if err := errors.Join(send(blockedOn(v1.BlockedOnQuestion), "yes"), send(blockedOn(v1.BlockedOnApproval), "yes")); err != nil {
		t.Errorf("a repeat failed: %v", err)
	}
	if err := send(blockedOn(v1.BlockedOnQuestion), "no"); err == nil || !strings.Contains(err.Error(), "another message has that name") {
		t.Errorf("another text gave %v", err)
	}
}

func TestOnlyAUsersMessageToARunThatAsksNamesTheQuestion(t *testing.T) {
	asking := blockedOn(v1.BlockedOnQuestion)
	for message, want := range map[*v1.AgentMessage]string{
		steer.Message(asking, "x"):                          "id",
		steer.Message(blockedOn(v1.BlockedOnApproval), "x"): "",
		steer.Event(asking, "x"):                            "",
		steer.Decision(asking, "id", v1.Deny, "x"):          "",
	} {
		if message.Spec.Answers != want {
			t.Errorf("%+v answers %q, want %q", message.Spec, message.Spec.Answers, want)
		}
	}
}
