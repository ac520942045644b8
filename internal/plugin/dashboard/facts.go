package dashboard

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/display"
)

type fact struct{ Name, Value string }

type factGroup struct {
	Title string
	Facts []fact
}

// Facts returns the run's usage and settings, without what is not known.
func (r runView) Facts() []factGroup {
	status := r.Status
	settings := *cmp.Or(status.Settings, &r.Spec.Settings)
	reason := status.Reason
	if reason == v1.ReasonYielded {
		reason = "Waits for the next event"
	}
	about := []fact{
		{"Namespace", r.Namespace},
		{"Created", r.CreationTimestamp.Local().Format(timeLayout)},
		{"Started by", cmp.Or(r.User(), "unknown")},
		{"Trigger", r.Labels[v1.TriggerLabel]},
		{"Agent", agentName(settings.Agent)},
		{"Model", modelName(settings)},
		{"Template", r.Spec.TemplateName},
		{"Image", settings.Image},
		{"Pod", cmp.Or(status.Execution, &v1.Execution{}).PodName},
		{"Reason", reason},
		{"Labels", strings.ReplaceAll(labels.Set(r.Labels).String(), ",", " ")},
	}
	if resume := status.LastResume; resume != nil && status.Usage.Turns > 1 {
		about = append(about, fact{"Last woken", strings.TrimSpace(string(resume.Cause) + " " + resume.From)})
	}
	groups := []factGroup{{"Usage", usageFacts(status.Usage)}, {"With descendants", usageFacts(status.TreeUsage)}, {"Run", about}}
	for i := range groups {
		groups[i].Facts = slices.DeleteFunc(groups[i].Facts, func(f fact) bool { return f.Value == "" })
	}
	return slices.DeleteFunc(groups, func(group factGroup) bool { return len(group.Facts) == 0 })
}

// modelName is empty for a command agent, which gets its template's model and does not use it.
func modelName(settings v1.Settings) string {
	if settings.Model == nil || len(agentrun.Command(&settings)) > 0 {
		return ""
	}
	return settings.Model.Name
}

func agentName(agent *v1.Agent) string {
	switch {
	case agent != nil && agent.ACP != nil:
		return cmp.Or(string(agent.ACP.Preset), "ACP")
	case agent != nil && len(agent.Command) > 0:
		return "Command"
	}
	return "Built-in"
}

func usageFacts(usage v1.Usage) []fact {
	if usage.Turns == 0 {
		return nil
	}
	facts := []fact{
		{"Turns", humanize.Comma(usage.Turns)},
		{"Working time", duration.HumanDuration(time.Duration(usage.WorkingSeconds) * time.Second)},
	}
	if usage.ModelCalls > 0 {
		facts = append(facts, fact{"Model calls", humanize.Comma(usage.ModelCalls)})
	}
	return append(facts,
		fact{"Input tokens", reported(usage.InputTokens)},
		fact{"Output tokens", reported(usage.OutputTokens)},
		fact{"Cached tokens", reported(usage.CacheReadTokens)},
		fact{"Cost", display.Cost(usage.Cost)})
}

func reported(count *int64) string {
	if count == nil {
		return ""
	}
	return humanize.Comma(*count)
}
