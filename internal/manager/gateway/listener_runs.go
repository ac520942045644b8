package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"connectrpc.com/connect"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/agentrun/triggers"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// start creates the run that build makes of the trigger's template.
func (l listeners) start(ctx context.Context, build func(*v1.AgentTemplate) *v1.AgentRun) error {
	trigger := triggerOf(ctx)
	if trigger.Spec.Suspend {
		return refuse(errors.New("the trigger is suspended"))
	}
	template, fault, err := l.Triggers.Template(ctx, trigger)
	if fault == nil && err == nil {
		fault, err = l.Triggers.CreateRun(ctx, trigger, build(template))
	}
	if fault != nil {
		return refuse(errors.New(fault.Message))
	}
	return err
}

func (l listeners) StartRun(ctx context.Context, request *connect.Request[pb.StartRunRequest]) (*connect.Response[pb.StartRunResponse], error) {
	trigger, start := triggerOf(ctx), request.Msg
	if trigger.Spec.Forge == nil || start.GetSubject().GetNumber() < 1 || len(start.GetCursor()) > workerenv.MaxCursorBytes {
		return nil, invalid(errors.New("this is not a run that the trigger can start"))
	}
	return connect.NewResponse(&pb.StartRunResponse{}), l.start(ctx, func(template *v1.AgentTemplate) *v1.AgentRun {
		run := triggers.NewForgeRun(trigger, template, v1.Subject{Number: start.GetSubject().GetNumber(), Branch: start.GetSubject().GetBranch()}, start.GetText())
		run.Annotations[v1.UserAnnotation] = triggers.ForgeUser(trigger, start.GetUser())
		run.Annotations[v1.CursorAnnotationPrefix+trigger.Name] = start.GetCursor()
		return run
	})
}

func (l listeners) UpdateRun(ctx context.Context, request *connect.Request[pb.UpdateRunRequest]) (*connect.Response[pb.UpdateRunResponse], error) {
	trigger, update := triggerOf(ctx), request.Msg
	run := l.Runs.Cached(types.NamespacedName{Namespace: trigger.Namespace, Name: update.GetName()})
	if run == nil || string(agentrun.ID(run)) != update.GetUid() || !triggers.Follows(trigger, run) {
		return nil, connect.NewError(connect.CodeAborted, fmt.Errorf("the trigger does not follow a run %q", update.GetName()))
	}
	if len(update.GetCursor()) > workerenv.MaxCursorBytes {
		return nil, invalid(errors.New("the cursor is too long"))
	}
	// The cursor is last, so that a crash repeats the other steps, each of which can be repeated.
	for _, step := range []func(context.Context, *v1.AgentRun, *pb.UpdateRunRequest) error{l.ask, l.setCancel, l.sendNews, l.recordPullRequest, l.storeCursor} {
		if err := step(ctx, run, update); err != nil {
			return nil, err
		}
	}
	return connect.NewResponse(&pb.UpdateRunResponse{}), nil
}

func (l listeners) ask(ctx context.Context, run *v1.AgentRun, update *pb.UpdateRunRequest) error {
	question := update.GetAsk()
	if question == nil {
		return nil
	}
	run, err := l.Triggers.Tell(ctx, run, agentrun.Escalation{ID: question.GetId(), Text: question.GetText()})
	if err == nil && run.Status.Phase != v1.PhaseBlocked {
		return connect.NewError(connect.CodeAborted, errors.New("the run is not at rest"))
	}
	return err
}

func (l listeners) setCancel(ctx context.Context, run *v1.AgentRun, update *pb.UpdateRunRequest) error {
	if update.Cancel == nil {
		return nil
	}
	return l.Triggers.Edit(ctx, run, func(run *v1.AgentRun) {
		if run.Spec.Cancel = ""; update.GetCancel() {
			run.Spec.Cancel = v1.CancelTree
		}
	})
}

func (l listeners) sendNews(ctx context.Context, run *v1.AgentRun, update *pb.UpdateRunRequest) error {
	trigger := triggerOf(ctx)
	for _, news := range update.GetNews() {
		message := triggers.Message(trigger, run, news.GetId(), news.GetText())
		if news.GetUser() != "" {
			triggers.FromPerson(message, run, triggers.ForgeUser(trigger, news.GetUser()), news.GetAnswers())
		} else if news.GetRevives() {
			message.Annotations[v1.RevivesAnnotation] = "true"
		}
		if err := l.createMessage(ctx, message); err != nil {
			return err
		}
	}
	return nil
}

func (l listeners) createMessage(ctx context.Context, message *v1.AgentMessage) error {
	err := client.IgnoreAlreadyExists(l.Client.Create(ctx, message))
	if isRefusal(err) {
		return refuse(err)
	}
	return err
}

func (l listeners) recordPullRequest(ctx context.Context, run *v1.AgentRun, update *pb.UpdateRunRequest) error {
	if update.GetPullRequest() == nil {
		return nil
	}
	trigger := triggerOf(ctx)
	report, err := pullRequestReport(trigger.Spec.Forge.URL, update.GetPullRequest(), trigger.Name)
	if err == nil {
		_, err = l.Triggers.Tell(ctx, run, report)
	}
	return err
}

func (l listeners) storeCursor(ctx context.Context, run *v1.AgentRun, update *pb.UpdateRunRequest) error {
	key := v1.CursorAnnotationPrefix + triggerOf(ctx).Name
	if run.Annotations[key] == update.GetCursor() {
		return nil
	}
	return l.Triggers.Edit(ctx, run, func(run *v1.AgentRun) { metav1.SetMetaDataAnnotation(&run.ObjectMeta, key, update.GetCursor()) })
}

// Deliver relies on the listener to make one call at a time. Two at once with one key could start two runs.
func (l listeners) Deliver(ctx context.Context, request *connect.Request[pb.DeliverRequest]) (*connect.Response[pb.DeliverResponse], error) {
	trigger, id, body := triggerOf(ctx), request.Msg.GetId(), request.Msg.GetBody()
	if trigger.Spec.Webhook == nil || len(body) > workerenv.MaxWebhookBytes {
		return nil, invalid(errors.New("this is not a delivery that the trigger takes"))
	}
	webhook, err := triggers.CompileWebhook(trigger.Spec.Webhook)
	if err != nil {
		return nil, refuse(err)
	}
	key, passes, err := webhook.Route(id, body)
	if err != nil {
		return nil, invalid(err)
	}
	response := &pb.DeliverResponse{}
	if passes {
		response.RunName, err = l.deliver(ctx, key, id, body)
	}
	return connect.NewResponse(response), err
}

func (l listeners) deliver(ctx context.Context, key, id string, body []byte) (runName string, err error) {
	trigger := triggerOf(ctx)
	runs, err := l.Triggers.LiveRuns(ctx, trigger, map[string]string{v1.KeyLabel: key})
	if err != nil {
		return "", err
	}
	// A repeat may come after its run has ended, and must not start another.
	name := triggers.WebhookRunName(trigger, id)
	if slices.ContainsFunc(runs, func(run *v1.AgentRun) bool { return run.Name == name }) {
		return name, nil
	}
	var sent v1.AgentMessageList
	delivery := client.MatchingLabels{v1.TriggerLabel: trigger.Name, v1.DeliveryLabel: agentrun.Hash(id)}
	if err := l.Live.List(ctx, &sent, client.InNamespace(trigger.Namespace), delivery); err != nil {
		return "", err
	}
	if len(sent.Items) > 0 {
		return sent.Items[0].Spec.Run, nil
	}

	i := slices.IndexFunc(runs, func(run *v1.AgentRun) bool { return !agentrun.Finished(run) && run.Spec.Cancel == "" })
	if i < 0 {
		return name, l.start(ctx, func(template *v1.AgentTemplate) *v1.AgentRun {
			return triggers.NewWebhookRun(trigger, template, key, id, body)
		})
	}
	message := triggers.Message(trigger, runs[i], id, triggers.DeliveryText(body))
	// The run may be finishing at this moment, and would then never read an ordinary event.
	message.Labels, message.Annotations[v1.RevivesAnnotation] = delivery, "true"
	return runs[i].Name, l.createMessage(ctx, message)
}
