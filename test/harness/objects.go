package harness

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Script is the settings of a command agent that runs script with `sh -e`.
func Script(script string) v1.Settings {
	return v1.Settings{Agent: &v1.Agent{Command: []v1.Argument{"sh", "-ec", v1.Argument(script)}}}
}

// Run creates an AgentRun.
func (ns *Namespace) Run(name string, spec v1.AgentRunSpec) *v1.AgentRun {
	ns.t.Helper()
	run := &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	ns.Create(run)
	// So that a later Await cannot see a deleted run of the same name.
	ns.Await(name, That("seen by the watch", func(seen *v1.AgentRun) bool { return seen.UID == run.UID }))
	return run
}

// Edit changes a run's spec.
func (ns *Namespace) Edit(name string, change func(*v1.AgentRunSpec)) {
	ns.t.Helper()
	run := &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: name}}
	ns.Patch(run, func() { change(&run.Spec) })
}

// Template creates an AgentTemplate.
func (ns *Namespace) Template(name string, settings v1.Settings) *v1.AgentTemplate {
	ns.t.Helper()
	template := &v1.AgentTemplate{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.AgentTemplateSpec{Settings: settings}}
	ns.Create(template)
	return template
}

// Send creates a user's message.
func (ns *Namespace) Send(run, text string) *v1.AgentMessage {
	ns.t.Helper()
	return ns.Message(v1.AgentMessageSpec{Run: run, Text: text})
}

// Message creates an AgentMessage.
func (ns *Namespace) Message(spec v1.AgentMessageSpec) *v1.AgentMessage {
	ns.t.Helper()
	message := &v1.AgentMessage{ObjectMeta: metav1.ObjectMeta{GenerateName: "message-"}, Spec: spec}
	ns.Create(message)
	return message
}

// AwaitMessage waits until a message is in phase, and returns its status.
func (ns *Namespace) AwaitMessage(message *v1.AgentMessage, phase v1.MessagePhase) v1.AgentMessageStatus {
	ns.t.Helper()
	var now v1.AgentMessage
	ns.Eventually(message.Name+" is "+string(phase), func() bool {
		now = v1.AgentMessage{}
		return ns.Get(message.Name, &now) && (now.Status.Phase == phase || now.Status.Phase.Settled())
	})
	if now.Status.Phase != phase {
		ns.t.Fatalf("%s is %+v, want %s", message.Name, now.Status, phase)
	}
	return now.Status
}
