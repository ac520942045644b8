// Package triggers holds the rules of an AgentTrigger: what its runs look like, when they start, and
// whether it is ready. Like package agentrun it has no client or clock.
package triggers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/protocol/repourl"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// A review takes days, so these apply unless the template says otherwise.
const (
	week                  = 7 * 24 * 3600
	hibernateAfterSeconds = 60
)

// NewRun returns a run of a trigger, which is queued until the trigger has room for it.
// The template is nil if there is none.
func NewRun(trigger *v1.AgentTrigger, template *v1.AgentTemplate, name, text string) *v1.AgentRun {
	inherited := ptr.Deref(template, v1.AgentTemplate{}).Spec
	wait := ptr.Deref(inherited.Wait, v1.WaitSettings{})
	run := &v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: trigger.Namespace, Name: name,
			Labels:      map[string]string{v1.TriggerLabel: trigger.Name},
			Annotations: map[string]string{v1.QueuedAnnotation: "true"},
		},
		Spec: v1.AgentRunSpec{TemplateName: trigger.Spec.TemplateName, Prompt: strings.TrimSpace(strings.TrimSpace(trigger.Spec.Prompt) + "\n\n" + text)},
	}
	run.Spec.TTLSecondsAfterDone = cmp.Or(inherited.TTLSecondsAfterDone, new(int32(week)))
	run.Spec.Wait = &v1.WaitSettings{
		IdleTimeoutSeconds:    cmp.Or(wait.IdleTimeoutSeconds, new(int32(week))),
		HibernateAfterSeconds: cmp.Or(wait.HibernateAfterSeconds, new(int32(hibernateAfterSeconds))),
	}
	return run
}

// NewForgeRun returns the run of an issue or a pull request. It has the template's
// repositories, and the trigger's own among them.
func NewForgeRun(trigger *v1.AgentTrigger, template *v1.AgentTemplate, subject v1.Subject, text string) *v1.AgentRun {
	forge, suffix := trigger.Spec.Forge, fmt.Sprint("-", subject.Number)
	if subject.Branch != "" {
		suffix = "-pr" + suffix
	}
	run := NewRun(trigger, template, agentrun.UniqueName(trigger.Name, suffix), text)
	subject.Repository = forge.URL
	run.Annotations[v1.SubjectAnnotation] = plaintext.JSON(subject)

	var repositories []v1.Repository
	if template != nil && template.Spec.Workspace != nil {
		repositories = template.Spec.Workspace.DeepCopy().Repositories
	}
	i := slices.IndexFunc(repositories, func(r v1.Repository) bool { return repourl.Same(r.URL, forge.URL) })
	if i < 0 {
		repositories, i = slices.Insert(repositories, 0, v1.Repository{URL: strings.TrimSuffix(strings.TrimSuffix(forge.URL, "/"), ".git") + ".git"}), 0
	}
	own := &repositories[i]
	own.SecretName, own.Ref, own.Forge = cmp.Or(own.SecretName, forge.SecretName), cmp.Or(subject.Branch, own.Ref), forge.Type
	run.Spec.Workspace = &v1.Workspace{Repositories: repositories}
	return run
}

// ForgeUser names an account of a trigger's forge in a form that no cluster gives its users.
func ForgeUser(trigger *v1.AgentTrigger, login string) string {
	// The API server has checked the address.
	repository, _ := repourl.Parse(trigger.Spec.Forge.URL)
	return "forge:" + repository.Host() + "/" + login
}

// Message returns a trigger's message to a run. A repeat of its id has the same name, and so creates nothing.
func Message(trigger *v1.AgentTrigger, run *v1.AgentRun, id, text string) *v1.AgentMessage {
	return &v1.AgentMessage{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: run.Namespace, Name: agentrun.MessageName(run, "trigger/"+trigger.Name+"/"+id),
			Labels:          map[string]string{v1.TriggerLabel: trigger.Name},
			Annotations:     map[string]string{},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(run, v1.RunKind)},
		},
		Spec: v1.AgentMessageSpec{Run: run.Name, Text: text, Kind: v1.MessageEvent},
	}
}

// FromPerson makes a message a person's. While the run has a question, words that are no reply to
// it stay an event, and so wait for the answer. The forge shows no refusal, so none of them is refused.
func FromPerson(message *v1.AgentMessage, run *v1.AgentRun, user, answers string) {
	message.Annotations[v1.UserAnnotation], message.Annotations[v1.RevivesAnnotation] = user, "true"
	action := run.Status.BlockedAction
	if asks := action != nil && action.Kind == v1.BlockedOnQuestion; answers != "" || !asks {
		message.Spec.Kind, message.Spec.Answers = v1.MessageUserInput, answers
	}
}

// Started reports whether the named trigger created a run.
func Started(trigger string, run *v1.AgentRun) bool { return run.Labels[v1.TriggerLabel] == trigger }

// SameSubject reports whether two runs are for one repository's issue or pull request, or both for none.
func SameSubject(a, b *v1.AgentRun) bool {
	first, second := agentrun.SubjectOf(a), agentrun.SubjectOf(b)
	if first == nil || second == nil {
		return first == second
	}
	return first.Number == second.Number && repourl.Same(first.Repository, second.Repository)
}
