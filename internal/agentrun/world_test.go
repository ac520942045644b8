package agentrun_test

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/invariants"
)

// world is a namespace in memory, with a clock. It carries plans out as the
// controllers do, and checks the invariants of each status.
type world struct {
	t         rapid.TB
	now       time.Time
	version   int64
	runs      map[string]*run
	templates map[string]*v1.AgentTemplate
	messages  []*v1.AgentMessage
	senders   map[*v1.AgentMessage]sender
	// saved holds the last status of each run, by its ID, as the store does.
	saved   map[types.UID]*v1.AgentRunStatus
	checker invariants.Checker

	ceilings      v1.Limits
	routes        []agentrun.Route
	upSince       time.Time
	storeFault    string
	storeShortage string
	price         *v1.ModelPrice
	budgetHold    *agentrun.BudgetHold
	podRefusal    *agentrun.Fault
	// paused keeps the reconcilers from running by themselves after each action.
	paused bool
}

// sender is the run that sent a message, and how often it had ended by then.
type sender struct {
	id      types.UID
	endings int
}

// run is an AgentRun with what the store and the cluster hold of it.
type run struct {
	*v1.AgentRun
	w      *world
	plan   agentrun.Plan
	inputs []*pb.Input
	pods   map[string]*agentrun.Pod
	// skips says of each pod whether it was told to skip its first turn.
	skips   []bool
	phases  []v1.Phase
	events  []string
	endings []v1.Ending
	writes  int
}

func newWorld(t rapid.TB) *world {
	return &world{
		t: t, now: time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC), checker: invariants.Checker{Gapless: true},
		runs: map[string]*run{}, templates: map[string]*v1.AgentTemplate{},
		saved: map[types.UID]*v1.AgentRunStatus{}, senders: map[*v1.AgentMessage]sender{},
	}
}

func (w *world) Run(name string) *v1.AgentRun {
	if r := w.runs[name]; r != nil {
		return r.AgentRun
	}
	return nil
}

func (w *world) WithParent(name string) iter.Seq[*v1.AgentRun] {
	return func(yield func(*v1.AgentRun) bool) {
		for _, r := range w.all() {
			if r.Spec.Parent == name && !yield(r.AgentRun) {
				return
			}
		}
	}
}

func (w *world) all() []*run {
	return slices.SortedFunc(maps.Values(w.runs), func(a, b *run) int { return cmp.Compare(a.Name, b.Name) })
}

func (w *world) nextVersion() string {
	w.version++
	return strconv.FormatInt(w.version, 10)
}

func (w *world) newMeta(name string) metav1.ObjectMeta {
	version := w.nextVersion()
	return metav1.ObjectMeta{
		Name: name, UID: types.UID("uid-" + version), ResourceVersion: version, Generation: 1,
		CreationTimestamp: metav1.NewTime(w.now.Truncate(time.Second)),
	}
}

// apply creates a run with exactly this spec.
func (w *world) apply(name string, spec v1.AgentRunSpec, owners ...metav1.OwnerReference) *run {
	r := &run{AgentRun: &v1.AgentRun{ObjectMeta: w.newMeta(name), Spec: spec}, w: w, pods: map[string]*agentrun.Pod{}}
	r.OwnerReferences = owners
	w.runs[name] = r
	w.react()
	return r
}

// remove deletes a run, and what the garbage collector would delete with it.
func (w *world) remove(r *run) {
	delete(w.runs, r.Name)
	w.messages = slices.DeleteFunc(w.messages, func(m *v1.AgentMessage) bool { return agentrun.OwningRun(m) == r.UID })
	for _, child := range w.all() {
		if agentrun.OwningRun(child) == r.UID || child.Status.Ledger.ParentUID == agentrun.ID(r.AgentRun) {
			w.remove(child)
		}
	}
}

func (w *world) post(spec v1.AgentMessageSpec, owners ...metav1.OwnerReference) *v1.AgentMessage {
	message := &v1.AgentMessage{ObjectMeta: w.newMeta(fmt.Sprint("message-", w.version)), Spec: spec}
	message.OwnerReferences = owners
	w.messages = append(w.messages, message)
	w.react()
	return message
}

func (r *run) node() *agentrun.Node {
	node := agentrun.Family(r.w, r.AgentRun)
	for reader := range node.MessageReaders() {
		for _, message := range r.w.messages {
			if message.Spec.Run == reader.Run.Name && !message.Status.Phase.Settled() {
				reader.Messages = append(reader.Messages, message)
			}
		}
	}
	return node
}

func (r *run) pod() *agentrun.Pod {
	if r.Status.Execution == nil {
		return nil
	}
	return r.pods[r.Status.Execution.PodName]
}

func (r *run) facts(report agentrun.Report) agentrun.Facts {
	w := r.w
	facts := agentrun.Facts{
		Node: r.node(), Template: w.templates[agentrun.TemplateName(r.AgentRun)], Pod: r.pod(),
		Report: report, Ceilings: w.ceilings, Routes: w.routes, UpSince: w.upSince, Price: w.price, BudgetHold: w.budgetHold,
	}
	if agentrun.NeedsRoom(r.AgentRun) {
		facts.StoreShortage = w.storeShortage
	}
	facts.MessagesAreLive, facts.GoneChildren = facts.Node.NeedsLiveMessages(), map[string]*v1.AgentRunStatus{}
	for _, entry := range facts.Node.MissingChildren() {
		facts.GoneChildren[entry.Name] = w.saved[entry.UID]
	}
	if agentrun.AwaitsRestore(r.AgentRun) {
		facts.Backup = agentrun.Backup{Status: w.saved[agentrun.AnnotatedID(r)], SavedAt: w.now, Fault: w.storeFault}
	}
	if facts.Node.NeedsStoredInputs() {
		facts.StoredInputs = map[string]int64{}
		for _, input := range r.inputs {
			facts.StoredInputs[input.GetId()] = input.GetNumber()
		}
	}
	return facts
}

// commit stores a decision, and reports whether it changed anything.
func (r *run) commit(facts agentrun.Facts) bool {
	w := r.w
	w.t.Helper()
	untouched := r.DeepCopy()
	r.plan = agentrun.Decide(facts, w.now)
	if len(r.plan.Inputs) > 0 && w.storeFault != "" {
		facts.StoreFault = w.storeFault
		r.plan = agentrun.Decide(facts, w.now)
	}
	if !reflect.DeepEqual(untouched, r.AgentRun) {
		w.t.Fatalf("Decide changed the run %s in its facts", r.Name)
	}
	if !r.plan.StatusChanged {
		return false
	}
	before := &untouched.Status
	r.AgentRun = r.DeepCopy()
	r.Status, r.ResourceVersion = *r.plan.Status.DeepCopy(), w.nextVersion()
	for _, input := range r.plan.Inputs {
		r.inputs, r.Status.Ledger.Inbox.Head = append(r.inputs, input), input.GetId()
		if input.GetKind() == pb.Input_KIND_TIMEOUT && before.WatchdogDeadline != nil && w.now.Before(before.WatchdogDeadline.Time) {
			w.t.Fatalf("the watchdog of %s fired at %v, before %v", r.Name, w.now, before.WatchdogDeadline)
		}
	}
	if err := w.checker.Observe(r.AgentRun); err != nil {
		w.t.Fatal(err)
	}
	if annotation := agentrun.RunAnnotation(r.AgentRun); annotation != "" {
		metav1.SetMetaDataAnnotation(&r.ObjectMeta, v1.IDAnnotation, annotation)
		w.saved[agentrun.ID(r.AgentRun)] = &r.Status
	}
	r.writes++
	r.phases = slices.Compact(append(r.phases, r.Status.Phase))
	for _, change := range agentrun.Changes(before, &r.Status) {
		r.events = append(r.events, change.Reason)
	}
	for _, ending := range r.Status.Ledger.Endings {
		if int(ending.Number) > len(r.endings) {
			r.endings = append(r.endings, ending)
		}
	}
	return true
}

// reconcile reports whether it changed anything.
func (r *run) reconcile() bool {
	r.w.t.Helper()
	changed := r.commit(r.facts(nil))
	switch {
	case r.plan.CreatePod && r.w.podRefusal != nil:
		facts := r.facts(nil)
		facts.PodRefusal = r.w.podRefusal
		return r.commit(facts) || changed
	case r.plan.CreatePod:
		r.pods[r.Status.Execution.PodName] = &agentrun.Pod{UID: types.UID("pod-" + r.w.nextVersion())}
		r.skips = append(r.skips, agentrun.SkipsInitialTurn(r.node()))
	case r.plan.DeletePod:
		delete(r.pods, r.Status.Execution.PodName)
	case r.plan.DeleteRun:
		r.w.remove(r)
	default:
		return changed
	}
	return true
}

func (w *world) reconcileMessage(message *v1.AgentMessage) bool {
	plan := agentrun.DecideMessage(message, w.Run(message.Spec.Run), w.now)
	if plan.Annotation != "" {
		metav1.SetMetaDataAnnotation(&message.ObjectMeta, v1.IDAnnotation, plan.Annotation)
	}
	if reflect.DeepEqual(plan.Status, message.Status) {
		return false
	}
	message.Status, message.ResourceVersion = plan.Status, w.nextVersion()
	return true
}

func (w *world) reconcileRuns() (changed bool) {
	w.t.Helper()
	for _, r := range w.all() {
		changed = w.runs[r.Name] == r && r.reconcile() || changed
	}
	return changed
}

// settle runs the reconcilers until they have nothing left to do.
func (w *world) settle() {
	w.t.Helper()
	for range 50 {
		changed := w.reconcileRuns()
		for _, message := range w.messages {
			changed = w.reconcileMessage(message) || changed
		}
		if !changed {
			return
		}
	}
	w.t.Fatal("the reconcilers never come to rest")
}

func (w *world) react() {
	w.t.Helper()
	if !w.paused {
		w.settle()
	}
}

// together has the reconcilers see several actions at once.
func (w *world) together(actions func()) {
	w.t.Helper()
	was := w.paused
	w.paused = true
	actions()
	w.paused = was
	w.react()
}

// pass lets time go by. It fails if time changes a run that had asked for no visit then.
func (w *world) pass(duration time.Duration) {
	w.t.Helper()
	w.settle()
	for end := w.now.Add(duration); w.now.Before(end); {
		next := end
		for _, r := range w.runs {
			if at := r.plan.RevisitAt; !at.IsZero() && at.Before(next) {
				next = at
			}
		}
		if !next.After(w.now) {
			w.t.Fatalf("a visit is planned for %v, which is not after %v", next, w.now)
		}
		if w.now = next.Add(-time.Nanosecond); w.reconcileRuns() {
			w.t.Fatalf("time changed a run before %v, and no visit was planned", next)
		}
		w.now = next
		w.settle()
	}
}
