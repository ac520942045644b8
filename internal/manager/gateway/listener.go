package gateway

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/agentrun/triggers"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/manager/rpc"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	defaultPollSeconds   = 30
	defaultSettleSeconds = 15
	// longestWait ends a GetTrigger that nothing has answered, so that a dead caller does not hold it.
	longestWait = time.Minute
	// maxShownResultBytes is how much of a run's result its comment on the forge shows.
	maxShownResultBytes = 4 << 10
)

// Triggers is the gateway's way to the triggers. controllers.Triggers says what each method does.
type Triggers interface {
	Trigger(ctx context.Context, key types.NamespacedName, pod types.UID) (*v1.AgentTrigger, error)
	Followed(trigger *v1.AgentTrigger) []*v1.AgentRun
	Follower(ctx context.Context, run *v1.AgentRun, repository string) (*v1.AgentTrigger, error)
	Changed(namespace string) <-chan struct{}
	Template(ctx context.Context, trigger *v1.AgentTrigger) (*v1.AgentTemplate, *agentrun.Fault, error)
	LiveRuns(ctx context.Context, trigger *v1.AgentTrigger, labels map[string]string) ([]*v1.AgentRun, error)
	CreateRun(ctx context.Context, trigger *v1.AgentTrigger, run *v1.AgentRun) (*agentrun.Fault, error)
	Tell(ctx context.Context, run *v1.AgentRun, report agentrun.Report) (*v1.AgentRun, error)
	Edit(ctx context.Context, run *v1.AgentRun, change func(*v1.AgentRun)) error
	UpdateStatus(ctx context.Context, trigger *v1.AgentTrigger, change func(*v1.AgentTrigger)) error
}

// listeners serves triggers' pods. Each acts for its own trigger only, and on the runs that this follows.
type listeners struct{ Options }

type triggerKey struct{}

func triggerOf(ctx context.Context) *v1.AgentTrigger {
	return ctx.Value(triggerKey{}).(*v1.AgentTrigger)
}

// serveListener lets a pod in if its trigger's status names it.
func (g guard) serveListener(w http.ResponseWriter, r *http.Request, pod agentrun.Worker) error {
	key := types.NamespacedName{Namespace: pod.Run.Namespace, Name: r.Header.Get(workerenv.RunNameHeader)}
	if len(validation.IsDNS1123Label(key.Name)) > 0 {
		return agentrun.ErrNotCurrent
	}
	trigger, err := g.triggers.Trigger(r.Context(), key, pod.PodUID)
	if err = cmp.Or(err, rpc.RequireBinary(r)); err == nil {
		g.next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), triggerKey{}, trigger)))
	}
	return err
}

func (l listeners) GetTrigger(ctx context.Context, request *connect.Request[pb.GetTriggerRequest]) (*connect.Response[pb.GetTriggerResponse], error) {
	caller, timeout := triggerOf(ctx), time.After(longestWait)
	for {
		// Taken before the reading, so that no change falls between the two.
		changed := l.Triggers.Changed(caller.Namespace)
		trigger, err := l.Triggers.Trigger(ctx, client.ObjectKeyFromObject(caller), caller.Status.Listener.PodUID)
		if err != nil {
			return nil, err
		}
		response, err := l.describe(trigger)
		if err != nil || response.GetVersion() != request.Msg.GetKnownVersion() {
			return connect.NewResponse(response), err
		}
		select {
		case <-changed:
		case <-timeout:
			return connect.NewResponse(response), nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (l listeners) describe(trigger *v1.AgentTrigger) (*pb.GetTriggerResponse, error) {
	response := &pb.GetTriggerResponse{}
	if forge := trigger.Spec.Forge; forge != nil {
		response.Forge = &pb.ForgeTrigger{
			Type: string(forge.Type), Url: forge.URL, Label: forge.Label, Mention: forge.Mention, AllowBots: forge.AllowBots,
			PollSeconds: cmp.Or(forge.PollSeconds, defaultPollSeconds), SettleSeconds: cmp.Or(forge.SettleSeconds, defaultSettleSeconds),
			Suspend: trigger.Spec.Suspend, Id: agentrun.Hash(trigger.Namespace + "/" + trigger.Name), CreatedAt: trigger.CreationTimestamp.Unix(),
		}
		response.ReadThrough = cmp.Or(trigger.Status.ReadThrough, &trigger.CreationTimestamp).Unix()
	}
	for _, run := range l.Triggers.Followed(trigger) {
		status := &run.Status
		phase := cmp.Or(status.Phase, v1.PhasePending)
		followed := &pb.FollowedRun{
			Name: run.Name, Uid: string(agentrun.ID(run)), Cursor: run.Annotations[v1.CursorAnnotationPrefix+trigger.Name],
			Subject:     subjectMessage(triggers.SubjectFor(trigger, run)),
			PullRequest: pullRequestMessage(agentrun.PullRequestIn(status, trigger.Spec.Forge.URL)),
			Phase:       string(phase), PhaseLabel: display.LookOf(phase).Label, Reason: status.Reason,
			Result: plaintext.Shorten(status.Result, maxShownResultBytes), Cancel: run.Spec.Cancel != "",
		}
		if action := status.BlockedAction; action != nil && action.Kind == v1.BlockedOnQuestion {
			followed.Question = &pb.Question{Id: action.ID, Text: action.Text}
		}
		if status.Turn != nil {
			followed.Turn = status.Turn.Number
		}
		response.Runs = append(response.Runs, followed)
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(response)
	response.Version = agentrun.Hash(string(encoded))
	return response, err
}

var reasonPattern = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,63}$`)

func (l listeners) ReportHealth(ctx context.Context, request *connect.Request[pb.ReportHealthRequest]) (*connect.Response[pb.ReportHealthResponse], error) {
	caller, health := triggerOf(ctx), request.Msg
	if !reasonPattern.MatchString(health.GetReason()) {
		return nil, invalid(errors.New("the reason must be one word"))
	}
	// The cache may be behind the last report, and make this one seem to change nothing.
	trigger := &v1.AgentTrigger{}
	if err := l.Live.Get(ctx, client.ObjectKeyFromObject(caller), trigger); err != nil {
		return nil, err
	}
	err := l.Triggers.UpdateStatus(ctx, trigger, func(trigger *v1.AgentTrigger) {
		listener := trigger.Status.Listener
		if listener == nil || listener.PodUID != caller.Status.Listener.PodUID {
			return
		}
		listener.Reason, listener.Message, listener.CanChangeWorkflows = health.GetReason(), agentrun.StatusLine(health.GetMessage()), health.GetCanChangeWorkflows()
		if through := health.GetReadThrough(); through > 0 {
			trigger.Status.ReadThrough = new(metav1.Unix(through, 0))
		}
	})
	return connect.NewResponse(&pb.ReportHealthResponse{}), err
}

func invalid(err error) error { return connect.NewError(connect.CodeInvalidArgument, err) }
