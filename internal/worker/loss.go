package worker

import (
	"strings"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// explainLoss tells the agent why its last pod went, so that it need not repeat what may have caused that.
func (w *worker) explainLoss() {
	loss := w.config.GetPreviousLoss()
	if loss == "" || w.journal.Summary().Turn == 0 {
		return
	}
	text := "The run's last pod was lost, with the programs that ran in it: " + loss + "."
	if strings.Contains(loss, "container exited with 137") {
		text += " That usually means that it ran out of memory."
	}
	w.record(&pb.Entry{Kind: &pb.Entry_Notice{Notice: &pb.Notice{Text: text, ForModel: true}}})
}
