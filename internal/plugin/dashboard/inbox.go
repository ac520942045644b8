package dashboard

import (
	"time"

	"agentrun.dev/agentrun/internal/display"
)

type inbox struct {
	Waiting, Ended []runView
	Pager          pager
	// Namespaced is set if runs are told apart by their namespace too.
	Namespaced bool
}

func newInboxPage(v *visit) page {
	query := v.request.URL.Query()
	return func(now time.Time) content {
		runs, pager := paginate(display.Inbox(v.Board.All()), query, pageParameter)
		i := inbox{Pager: pager, Namespaced: v.Namespace == ""}
		for _, run := range v.viewsOf(runs, now) {
			if display.NeedsPerson(run.AgentRun) {
				i.Waiting = append(i.Waiting, run)
			} else {
				i.Ended = append(i.Ended, run)
			}
		}
		return content{Title: "Inbox", Section: "inbox", Body: render("inbox", i)}
	}
}
