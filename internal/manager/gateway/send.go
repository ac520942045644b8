package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"connectrpc.com/connect"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/keymutex"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// +kubebuilder:rbac:groups=agentrun.dev,resources=agentmessages,verbs=create

var sendLocks = keymutex.NewHashed(1024)

func (s service) Send(ctx context.Context, request *connect.Request[pb.SendRequest]) (*connect.Response[pb.SendResponse], error) {
	caller, send := callerOf(ctx), request.Msg
	if agentrun.Blank(send.GetText()) {
		return nil, refuse(errors.New("the message is empty"))
	}
	if err := checkSize("message", send.GetText()); err != nil {
		return nil, refuse(err)
	}

	var report agentrun.Report = agentrun.LocalPrompt{ID: agentrun.MessageName(caller.run, send.GetCallId()), Text: send.GetText()}
	recipient := caller.run.Name
	if send.GetTo() != "" {
		// One send at a time, so that each is checked against, and numbered by, a count that has all before it.
		sendLocks.LockKey(string(caller.RunUID))
		defer func() { _ = sendLocks.UnlockKey(string(caller.RunUID)) }()
		message, err := s.sendOnce(ctx, caller, send)
		if err != nil {
			return nil, err
		}
		// Status tells whoever reads this run's ending to look for the message first.
		report = agentrun.SentReport(message)
		recipient = message.Spec.Run
	}
	if _, _, err := s.Runs.Report(ctx, caller.Worker, report); err != nil {
		return nil, err
	}
	return connect.NewResponse(&pb.SendResponse{RunName: recipient}), nil
}

// sendOnce returns the call's message. A repeat gets it even if a first call would now be refused.
func (s service) sendOnce(ctx context.Context, caller *caller, send *pb.SendRequest) (message *v1.AgentMessage, err error) {
	message, err = s.createMessage(ctx, caller, send)
	if connect.CodeOf(err) != connect.CodeFailedPrecondition && !apierrors.IsAlreadyExists(err) {
		return message, err
	}
	message = &v1.AgentMessage{}
	if getErr := s.Live.Get(ctx, caller.key(agentrun.MessageName(caller.run, send.GetCallId())), message); !apierrors.IsNotFound(getErr) {
		return message, getErr
	}
	return nil, err
}

func (s service) createMessage(ctx context.Context, caller *caller, send *pb.SendRequest) (*v1.AgentMessage, error) {
	// Another replica may have counted the sender's last message.
	if _, err := s.Runs.Fresh(ctx, caller.Worker); err != nil {
		return nil, err
	}
	sender, err := s.Runs.Family(ctx, caller.Worker)
	if err != nil {
		return nil, err
	}
	name, recipient, err := agentrun.Recipient(sender, send.GetTo(), s.Ceilings)
	if err != nil {
		return nil, refuse(err)
	}
	if recipient == nil {
		// A child that was spawned a moment ago.
		if recipient, err = s.Runs.Lookup(ctx, caller.key(name)); recipient == nil || agentrun.OwningRun(recipient) != caller.RunUID {
			return nil, cmp.Or(err, refuse(fmt.Errorf("the run %q no longer exists", name)))
		}
	}

	message := &v1.AgentMessage{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       caller.run.Namespace,
			Name:            agentrun.MessageName(caller.run, send.GetCallId()),
			OwnerReferences: []metav1.OwnerReference{workerpod.OwnerReference(recipient)},
		},
		Spec: v1.AgentMessageSpec{Run: name, From: caller.run.Name, Text: send.GetText()},
	}
	message.Annotations = labels.Merge(message.Annotations, agentrun.SentAnnotations(sender.Run, recipient, message.Name))
	if err = s.Client.Create(ctx, message); isRefusal(err) {
		err = refuse(err)
	}
	return message, err
}
