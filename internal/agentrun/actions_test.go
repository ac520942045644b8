package agentrun_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// rules are test cases, each named as the rule that it checks in a world of its own.
type rules map[string]func(w *world)

func (all rules) check(t *testing.T) {
	for name, rule := range all {
		t.Run(name, func(t *testing.T) { rule(newWorld(t)) })
	}
}

func equal[T any](w *world, what string, got, want T) {
	w.t.Helper()
	if !reflect.DeepEqual(got, want) {
		w.t.Fatalf("%s is %+v, want %+v", what, got, want)
	}
}

func contains(w *world, what, got, want string) {
	w.t.Helper()
	if !strings.Contains(got, want) {
		w.t.Fatalf("%s is %q, want %q in it", what, got, want)
	}
}

// What users do.

type option = func(*v1.AgentRunSpec)

var commandAgent = &v1.Agent{Command: []v1.Argument{"true"}}

func noPrompt(spec *v1.AgentRunSpec)    { spec.Prompt = "" }
func endsWithPod(spec *v1.AgentRunSpec) { spec.OnWorkerLoss = v1.WorkerLossEnd }
func childOf(parent string) option      { return func(spec *v1.AgentRunSpec) { spec.Parent = parent } }
func ttl(seconds int32) option {
	return func(spec *v1.AgentRunSpec) { spec.TTLSecondsAfterDone = &seconds }
}
func waits(wait v1.WaitSettings) option   { return func(spec *v1.AgentRunSpec) { spec.Wait = &wait } }
func cancels(scope v1.CancelScope) option { return func(spec *v1.AgentRunSpec) { spec.Cancel = scope } }

func limit(which agentrun.Limit, value int64) option {
	return func(spec *v1.AgentRunSpec) {
		if spec.Limits == nil {
			spec.Limits = &v1.Limits{}
		}
		*which.In(spec.Limits) = &value
	}
}

// create applies a command agent's run with the prompt "go".
func (w *world) create(name string, options ...option) *run {
	spec := v1.AgentRunSpec{Prompt: "go", Settings: v1.Settings{Agent: commandAgent}}
	for _, option := range options {
		option(&spec)
	}
	return w.apply(name, spec)
}

// working returns a run "p" in its first turn.
func (w *world) working(options ...option) *run { return w.create("p", options...).boot() }

func (r *run) edit(change option) *run {
	r.AgentRun = r.DeepCopy()
	change(&r.Spec)
	r.Generation, r.ResourceVersion = r.Generation+1, r.w.nextVersion()
	r.w.react()
	return r
}

func (r *run) delete() {
	r.w.remove(r)
	r.w.react()
}

func (r *run) tell(text string) *v1.AgentMessage {
	return r.w.post(v1.AgentMessageSpec{Run: r.Name, Kind: v1.MessageUserInput, Text: text})
}

func (r *run) signal(text string) *v1.AgentMessage {
	return r.w.post(v1.AgentMessageSpec{Run: r.Name, Kind: v1.MessageEvent, Text: text})
}

func (r *run) approve(id string, decision v1.Decision) *v1.AgentMessage {
	return r.w.post(v1.AgentMessageSpec{Run: r.Name, Kind: v1.MessageUserInput, Approval: &v1.Approval{ID: id, Decision: decision}})
}

// What workers do.

func (r *run) worker() agentrun.Worker {
	if r.pod() == nil {
		return agentrun.Worker{}
	}
	return agentrun.Worker{RunUID: r.UID, PodName: r.Status.Execution.PodName, PodUID: r.pod().UID}
}

func (r *run) mode() pb.RunState_Mode { return r.worker().State(r.AgentRun).GetMode() }

// submit applies a report as the gateway does, and returns the plan that it led to.
func (r *run) submit(report agentrun.Report) agentrun.Plan {
	r.w.t.Helper()
	if !r.worker().Serves(r.AgentRun) {
		r.w.t.Fatalf("%s has no worker that counts: %+v", r.Name, r.Status)
	}
	r.commit(r.facts(report))
	plan := r.plan
	r.w.react()
	return plan
}

func (r *run) report(request *pb.ReportRequest) *run {
	r.w.t.Helper()
	r.submit(agentrun.WorkerReport{ReportRequest: request})
	return r
}

func setupEnded() *pb.ReportRequest {
	return &pb.ReportRequest{Event: &pb.ReportRequest_SetupEnded_{SetupEnded: &pb.ReportRequest_SetupEnded{}}}
}

func turnTaken(number int32) *pb.ReportRequest {
	return &pb.ReportRequest{Event: &pb.ReportRequest_TurnTaken_{TurnTaken: &pb.ReportRequest_TurnTaken{Number: number}}}
}

func leaving(cause pb.ReportRequest_Leaving_Cause) *pb.ReportRequest {
	return &pb.ReportRequest{Event: &pb.ReportRequest_Leaving_{Leaving: &pb.ReportRequest_Leaving{Cause: cause}}}
}

func turnEnded(number int32, ended *pb.TurnEnded) *pb.ReportRequest {
	return &pb.ReportRequest{Event: &pb.ReportRequest_TurnEnded{TurnEnded: &pb.TurnEnded{Number: number, Outcome: ended.GetOutcome()}}}
}

func (r *run) boot() *run                    { return r.report(setupEnded()) }
func (r *run) take() *run                    { return r.report(turnTaken(r.Status.Turn.Number)) }
func (r *run) leave() *run                   { return r.report(leaving(pb.ReportRequest_Leaving_CAUSE_IDLE)) }
func (r *run) hibernate() *run               { return r.report(leaving(pb.ReportRequest_Leaving_CAUSE_HIBERNATE)) }
func (r *run) end(ended *pb.TurnEnded) *run  { return r.report(turnEnded(r.Status.Turn.Number, ended)) }
func (r *run) wait() *run                    { return r.end(waited(&pb.WaitForEvents{})) }
func (r *run) waitForAll() *run              { return r.end(waited(allChildren)) }
func (r *run) finish(summary string) *run    { return r.end(finished(summary, true)) }
func (r *run) progress(to *pb.Progress) *run { return r.report(&pb.ReportRequest{Progress: to}) }

func (r *run) use(tokens int64) *run {
	return r.progress(&pb.Progress{Usage: &pb.Usage{ModelCalls: 1, InputTokens: &tokens}})
}

var (
	allChildren   = &pb.WaitForEvents{Until: pb.WaitForEvents_UNTIL_ALL_CHILDREN}
	stopped       = &pb.TurnEnded{Outcome: &pb.TurnEnded_Stopped_{Stopped: &pb.TurnEnded_Stopped{Text: "said"}}}
	asked         = &pb.TurnEnded{Outcome: &pb.TurnEnded_Question_{Question: &pb.TurnEnded_Question{Id: "q", Text: "which?"}}}
	needsApproval = &pb.TurnEnded{Outcome: &pb.TurnEnded_ApprovalRequest_{ApprovalRequest: &pb.TurnEnded_ApprovalRequest{Id: "call", Text: "rm x"}}}
	failed        = finished("broke", false)
	opaqueYield   = yielded(&pb.ToolCall{Variant: &pb.ToolCall_Server{Server: &pb.ServerCall{}}})
)

func finished(summary string, success bool) *pb.TurnEnded {
	return &pb.TurnEnded{Outcome: &pb.TurnEnded_Finished_{Finished: &pb.TurnEnded_Finished{Summary: summary, Success: success}}}
}

func yielded(call *pb.ToolCall) *pb.TurnEnded {
	return &pb.TurnEnded{Outcome: &pb.TurnEnded_Yielded_{Yielded: &pb.TurnEnded_Yielded{Call: call}}}
}

func waited(wait *pb.WaitForEvents) *pb.TurnEnded {
	return yielded(&pb.ToolCall{Use: &pb.ToolUse{Id: "wait"}, Variant: &pb.ToolCall_WaitForEvents{WaitForEvents: wait}})
}

func (r *run) owner() metav1.OwnerReference { return *metav1.NewControllerRef(r, v1.RunKind) }

// trySpawn returns the child, or why it was refused.
func (r *run) trySpawn(name string) (child *run, refusal string) {
	r.w.together(func() {
		name = agentrun.ChildName(r.Name, name)
		refusal = r.submit(agentrun.Spawn{Names: []string{name}}).RefusedSpawns[name]
		if child = r.w.runs[name]; refusal == "" && child == nil {
			child = r.w.apply(name, v1.AgentRunSpec{Parent: r.Name, Prompt: "go"}, r.owner())
		}
	})
	return child, refusal
}

// spawn returns a child in its first turn.
func (r *run) spawn(name string) *run {
	r.w.t.Helper()
	child, refusal := r.trySpawn(name)
	equal(r.w, "the refusal", refusal, "")
	return child.boot()
}

func (r *run) trySend(to, text string) (message *v1.AgentMessage, err error) {
	name, _, err := agentrun.Recipient(r.node(), to, r.w.ceilings)
	if err != nil || r.w.runs[name] == nil {
		return nil, err
	}
	r.w.together(func() {
		message = r.w.post(v1.AgentMessageSpec{Run: name, From: r.Name, Kind: v1.MessageUserInput, Text: text}, r.w.runs[name].owner())
		message.Annotations = agentrun.SentAnnotations(r.AgentRun, r.w.Run(name), message.Name)
		r.w.senders[message] = sender{agentrun.ID(r.AgentRun), len(r.endings)}
		r.submit(agentrun.SentReport(message))
	})
	return message, nil
}

func (r *run) send(to, text string) *v1.AgentMessage {
	r.w.t.Helper()
	message, err := r.trySend(to, text)
	equal(r.w, "the error", err, nil)
	return message
}

// What the cluster does.

func (r *run) observe(change func(*agentrun.Pod)) *run {
	change(r.pod())
	r.w.react()
	return r
}

func (r *run) crash() *run {
	return r.observe(func(pod *agentrun.Pod) { pod.Finished, pod.Loss = true, &agentrun.Loss{Message: "exited with 1"} })
}

func (r *run) drain() *run {
	delete(r.pods, r.Status.Execution.PodName)
	r.w.react()
	return r
}

// What tests look at.

func (r *run) is(phase v1.Phase, reason ...string) *run {
	r.w.t.Helper()
	if s := r.Status; s.Phase != phase || len(reason) > 0 && s.Reason != reason[0] {
		r.w.t.Fatalf("%s is %s (%s: %s), want %s %v", r.Name, s.Phase, s.Reason, s.Message, phase, reason)
	}
	return r
}

func (r *run) holds(condition string) bool {
	return meta.IsStatusConditionTrue(r.Status.Conditions, condition)
}

func describeInput(input *pb.Input) string {
	kind := strings.ToLower(strings.TrimPrefix(input.GetKind().String(), "KIND_"))
	return strings.Join(strings.Fields(fmt.Sprintln(kind, input.GetFrom(), input.GetPhase(), input.GetText())), " ")
}

// inTurn checks the open turn's number, and all inputs after the prompt that turns have begun with.
func (r *run) inTurn(number int32, inputs ...string) *run {
	r.w.t.Helper()
	r.is(v1.PhaseInProgress)
	var got []string
	for _, input := range r.inputs[:r.Status.Turn.InputsThrough] {
		if input.GetKind() != pb.Input_KIND_PROMPT {
			got = append(got, describeInput(input))
		}
	}
	equal(r.w, "the turn", r.Status.Turn.Number, number)
	equal(r.w, "what "+r.Name+" was given", got, inputs)
	return r
}

func (w *world) messageIs(message *v1.AgentMessage, phase v1.MessagePhase, reason string) {
	w.t.Helper()
	equal(w, "the message's status", string(message.Status.Phase)+" "+message.Status.Reason, string(phase)+" "+reason)
}

// reach brings a run in its first turn, or a new one for Pending, to a phase.
func (r *run) reach(phase v1.Phase) *run {
	switch phase {
	case v1.PhasePending:
	case v1.PhaseInProgress:
		r.boot()
	case v1.PhaseWaitingForEvents:
		r.boot().wait()
	case v1.PhaseBlocked:
		r.boot().end(asked)
	case v1.PhaseSuccess:
		r.boot().finish("done")
	case v1.PhaseError:
		r.boot().end(failed)
	case v1.PhaseCancelled:
		r.boot().edit(cancels(v1.CancelSelf)).edit(cancels(""))
	}
	return r.is(phase)
}
