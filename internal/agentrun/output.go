package agentrun

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/outputschema"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxOutputReminders is how often in a row an agent that stops without its output is asked for it.
const maxOutputReminders = 2

const outputReminder = "This run succeeds only with a structured result. Call finish_task with `output`, as its schema describes. " +
	"If the task cannot be done, call it with success set to false. If you are waiting for others, call wait_for_events."

// succeed ends a turn that went well. The worker has held the output to the schema: a
// user's schema can be costly to apply, so that is not done where all tenants would pay.
func (d *decision) succeed(reason, result, output string) {
	if d.self.Run.Spec.OutputSchema == nil {
		d.conclude(v1.PhaseSuccess, reason, result)
		return
	}
	ledger := &d.status.Ledger
	if outputschema.Storable(output) == nil {
		d.conclude(v1.PhaseSuccess, reason, result)
		d.status.Output, ledger.OutputReminders = &runtime.RawExtension{Raw: []byte(output)}, 0
		return
	}
	d.conclude(v1.PhaseError, v1.ReasonOutputMissing, "the agent ended without the output that spec.outputSchema asks for\n\n"+result)
	// A command would only do all its work a second time.
	if ledger.OutputReminders >= maxOutputReminders || len(Command(d.status.Settings)) > 0 || d.StoreFault != "" {
		ledger.OutputReminders = 0
		return
	}
	// With this pending, the next turn begins in the same decision, and nobody hears of the error.
	ledger.OutputReminders++
	reminder := &pb.Input{Id: fmt.Sprintf("output-%d", d.status.Turn.Number), Kind: pb.Input_KIND_MESSAGE, Text: outputReminder}
	d.inbox().Direct = d.accept(reminder, v1.CauseMessage)
}

// attachments turns a spec's files into an input's.
func attachments(files []v1.Attachment) []*pb.Attachment {
	var attached []*pb.Attachment
	for _, file := range files {
		attached = append(attached, &pb.Attachment{Name: file.Name, Id: file.Upload})
	}
	return attached
}
