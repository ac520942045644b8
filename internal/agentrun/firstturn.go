package agentrun

import (
	"strings"
	"unicode"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// SkipsInitialTurn reports whether a worker that starts now has no turn to take:
// there is no prompt still to deliver, no input that calls for a turn, and no
// interrupted turn. It is worked out afresh for each pod, and stored nowhere.
func SkipsInitialTurn(node *Node) bool {
	status := &node.Run.Status
	promptToDeliver := !Blank(node.Run.Spec.Prompt) && status.Ledger.Inbox.Taken == 0
	return !promptToDeliver && node.wakingInput() == nil && !turnOpen(status)
}

// Blank reports whether text is only white space, which a byte order mark counts as.
func Blank(text string) bool {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }) == ""
}

// collectPrompt makes the prompt the run's first input.
func (d *decision) collectPrompt() {
	spec := d.self.Run.Spec
	if d.inbox().Accepted == 0 && !Blank(spec.Prompt) {
		prompt := &pb.Input{Id: "prompt", Kind: pb.Input_KIND_PROMPT, Text: spec.Prompt, Files: attachments(spec.Files)}
		// A spawned child has its tree's user, but an agent wrote its prompt.
		if _, spawned := d.self.Run.Annotations[v1.SpawnTurnAnnotation]; !spawned {
			prompt.User = d.status.User
		}
		d.inbox().Direct = d.accept(prompt, v1.CauseUserInput)
	}
	if local, ok := d.Report.(LocalPrompt); ok && SkipsInitialTurn(d.self) && d.executionIs(v1.ExecutionStarting) {
		d.acceptPrompt(local.ID, local.Text)
	}
}

func (d *decision) acceptPrompt(id, text string) {
	d.inbox().Direct = d.accept(&pb.Input{Id: id, Kind: pb.Input_KIND_PROMPT, Text: text}, v1.CauseUserInput)
}

// refuseTurnWithoutInput brings a new run to rest if its worker is ready and has nothing to do.
func (d *decision) refuseTurnWithoutInput() {
	if d.status.Phase == v1.PhasePending && SkipsInitialTurn(d.self) {
		d.enter(v1.PhaseSuccess, v1.ReasonNoInitialTurn, "there is no prompt: the first message starts the first turn")
	}
}
