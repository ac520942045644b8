package tracing

import (
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Attributes that the conventions have no name for.
const (
	turnKey      = attribute.Key("agentrun.turn")
	outcomeKey   = attribute.Key("agentrun.turn.outcome")
	causeKey     = attribute.Key("agentrun.resume.cause")
	resumedByKey = attribute.Key("agentrun.resume.from")
)

func (w write) endsCreation() bool {
	return display.Phase(w.before) == v1.PhasePending && display.Phase(w.after) != v1.PhasePending
}

func (w write) endsTurn() bool {
	turn := w.before.Status.Turn
	return turn != nil && turn.State != v1.TurnEnded && (w.beginsTurn() || w.after.Status.Turn.State == v1.TurnEnded)
}

func (w write) beginsTurn() bool { return w.after.Status.Turn.Number != w.before.Status.Turn.Number }

// endsRest reports whether the run has stopped waiting, for events or for a person.
func (w write) endsRest() bool {
	before := &w.before.Status
	return (before.Wait != nil || before.BlockedAction != nil) && before.Turn != nil && w.after.Status.Phase != before.Phase
}

// failure is the reason of a run that this write has made fail.
func (w write) failure() string {
	if w.after.Status.Phase == v1.PhaseError {
		return w.after.Status.Reason
	}
	return ""
}

// creationSpan is the parent of a run's other spans, and of its children's. It ends when the
// run has started: a run can always be brought back, so no later ending is known to be its last.
func creationSpan(w write) span {
	run := w.after
	creation := span{
		id: spanID(run.UID, ""), name: "create_agent " + run.Name, start: run.CreationTimestamp.Time, end: w.at, failure: w.failure(),
		attributes: append(modelAttributes(run), semconv.GenAIOperationNameCreateAgent, semconv.GenAIAgentID(string(run.UID))),
	}
	if parent := run.Status.Ledger.ParentUID; parent != "" {
		creation.parent = spanID(parent, "")
	}
	return creation
}

// restSpan takes its start from the turn's ending in the transcript, since status has only whole seconds.
func restSpan(w write, fromEnding []*pb.Entry) span {
	before := &w.before.Status
	rest := span{
		id: spanID(w.after.UID, fmt.Sprint("rest-", before.Turn.Number)), parent: spanID(w.after.UID, ""), name: "blocked", start: w.at, end: w.at,
		attributes: []attribute.KeyValue{turnKey.Int(int(before.Turn.Number))}, failure: w.failure(),
	}
	if before.Wait != nil {
		rest.name, rest.start = "wait_for_events", before.Wait.Since.Time
	} else if before.Notification != nil {
		rest.start = before.Notification.Time.Time
	}
	if len(fromEnding) > 0 && endOf(fromEnding[0]) == before.Turn.Number {
		rest.start = fromEnding[0].GetTime().AsTime()
	}
	if w.beginsTurn() {
		rest.attributes = append(rest.attributes, resumeAttributes(w.after.Status.LastResume)...)
	}
	return rest
}

func resumeAttributes(resume *v1.Resume) []attribute.KeyValue {
	switch {
	case resume == nil:
		return nil
	case resume.From == "":
		return []attribute.KeyValue{causeKey.String(string(resume.Cause))}
	}
	return []attribute.KeyValue{causeKey.String(string(resume.Cause)), resumedByKey.String(resume.From)}
}

var platforms = map[v1.ModelPlatform]attribute.KeyValue{
	v1.PlatformBedrock: semconv.GenAIProviderNameAWSBedrock,
	v1.PlatformVertex:  semconv.GenAIProviderNameGCPVertexAI,
	v1.PlatformAzure:   semconv.GenAIProviderNameAzureAIOpenAI,
}

var providers = map[v1.ModelProvider]attribute.KeyValue{
	v1.ProviderAnthropic: semconv.GenAIProviderNameAnthropic,
	v1.ProviderOpenAI:    semconv.GenAIProviderNameOpenAI,
	v1.ProviderGoogle:    semconv.GenAIProviderNameGCPGemini,
}

func modelOf(run *v1.AgentRun) *v1.Model {
	if run.Status.Settings == nil {
		return nil
	}
	return run.Status.Settings.Model
}

func modelAttributes(run *v1.AgentRun) []attribute.KeyValue {
	model := modelOf(run)
	if model == nil {
		return nil
	}
	provider, onPlatform := platforms[model.Platform]
	if !onPlatform {
		provider = providers[model.Provider]
	}
	return []attribute.KeyValue{provider, semconv.GenAIRequestModel(model.Name)}
}
