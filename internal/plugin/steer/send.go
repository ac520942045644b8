package steer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

const (
	sendAttempts   = 3
	attemptTimeout = 3 * time.Second
	retryDelay     = 200 * time.Millisecond
)

// ErrNoAnswer means that a message may or may not have been created. Sending
// the same message again, under the same name, is safe.
var ErrNoAnswer = errors.New("the cluster did not say whether it has the message")

// Message returns a user's message to a run, for Send. If the run is asking a
// question, the message answers that one, and is rejected once it is closed.
func Message(run *v1.AgentRun, text string) *v1.AgentMessage {
	message := newMessage(run, v1.MessageUserInput, text)
	if action := run.Status.BlockedAction; action != nil && action.Kind == v1.BlockedOnQuestion {
		message.Spec.Answers = action.ID
	}
	return message
}

// Event returns a system's message to a run, for Send.
func Event(run *v1.AgentRun, text string) *v1.AgentMessage {
	return newMessage(run, v1.MessageEvent, text)
}

// newMessage gives a name that sorts by time, which orders the messages of one second if nothing else does.
func newMessage(run *v1.AgentRun, kind v1.MessageKind, text string) *v1.AgentMessage {
	name := fmt.Sprintf("%s-%d%04d", run.Name, time.Now().UnixMilli(), rand.Intn(10_000))
	return &v1.AgentMessage{
		ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: name},
		Spec:       v1.AgentMessageSpec{Run: run.Name, Text: text, Kind: kind},
	}
}

// Send creates a message, and puts the stored one in its place. It tries again
// when a reply is lost: the name keeps that from creating a second one. Any error
// but ErrNoAnswer means that the message was refused.
func Send(ctx context.Context, cluster client.Client, message *v1.AgentMessage) error {
	for attempt := 1; ; attempt++ {
		err := createOrGet(ctx, cluster, message)
		if err == nil || IsRefusal(err) {
			return err
		}
		if attempt == sendAttempts || ctx.Err() != nil {
			return fmt.Errorf("%w: %w", ErrNoAnswer, err)
		}
		time.Sleep(retryDelay)
	}
}

var errNameTaken = errors.New("another message has that name")

func createOrGet(ctx context.Context, cluster client.Client, message *v1.AgentMessage) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	if err := cluster.Create(ctx, message); !apierrors.IsAlreadyExists(err) {
		return err
	}
	var stored v1.AgentMessage
	if err := cluster.Get(ctx, client.ObjectKeyFromObject(message), &stored); err != nil {
		return err
	}
	// The first attempt may have answered the question, so a repeat finds another or none.
	repeat := message.Spec
	repeat.Answers = stored.Spec.Answers
	if !equality.Semantic.DeepEqual(repeat, stored.Spec) {
		return fmt.Errorf("%s: %w", message.Name, errNameTaken)
	}
	*message = stored
	return nil
}

// IsRefusal reports whether a write that failed so has certainly not happened.
func IsRefusal(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return errors.Is(err, errNameTaken)
	}
	code := status.Status().Code
	return code < http.StatusInternalServerError && code != http.StatusRequestTimeout && code != http.StatusTooManyRequests
}
