package dashboard

import (
	"context"
	"net/url"
	"slices"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/dashboard/conversation"
	"agentrun.dev/agentrun/internal/plugin/follow"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// firstEntries is how many of the last entries are shown, unless the address asks for more.
	firstEntries = 60
	// earlierFactor is how many times as many the link at the top asks for.
	earlierFactor = 4
	maxEntries    = 1 << 20
)

type transcriptTab struct {
	Run runView
	// Reached is set once all that was stored has been read.
	Reached bool
	Lost    error
	// Earlier links to a longer part, if this one is not the whole.
	Earlier string
	Draft   string
	// Queued are the users' messages that the run has yet to take.
	Queued []*v1.AgentMessage

	conversation conversation.Conversation
	draft        *pb.Draft
	sent         bool
}

func newTranscriptTab(ctx context.Context, v *visit, run *v1.AgentRun) tab {
	t := &transcriptTab{}
	go t.followEntries(ctx, v, run)
	go t.followMessages(ctx, v, run)
	go persist(ctx, func() error {
		return v.gateway.use(ctx, func(gateway *viewer.Client) error {
			gateway.Drafts(ctx, viewer.Reference(run), func(draft *pb.Draft) { v.tell(ctx, func() { t.draft = draft }) })
			return nil
		})
	}, func(error) {})
	return t.render
}

func (t *transcriptTab) followEntries(ctx context.Context, v *visit, run *v1.AgentRun) {
	query := v.request.URL.Query()
	tail := askedEntries(query, firstEntries)
	first := true
	v.followTranscript(ctx, &pb.ViewTranscriptRequest{Run: viewer.Reference(run), Tail: &tail}, &t.Lost, func(batch *pb.ViewTranscriptResponse) {
		if first && batch.GetAfterSegment() > 0 {
			t.Earlier = earlierLink(query, tail)
		}
		for _, entry := range batch.GetEntries() {
			t.conversation.Add(entry)
		}
		first, t.Reached = false, t.Reached || batch.GetCaughtUp()
	})
}

func askedEntries(query url.Values, least int64) int64 {
	asked, _ := strconv.ParseInt(query.Get("entries"), 10, 64)
	return min(max(asked, least), maxEntries)
}

func earlierLink(query url.Values, entries int64) string {
	return linkWith(query, "entries", strconv.FormatInt(entries*earlierFactor, 10))
}

// followMessages reports no errors, since what became of a message is also said when it is sent.
func (t *transcriptTab) followMessages(ctx context.Context, v *visit, run *v1.AgentRun) {
	query := follow.Messages(v.Cluster, client.InNamespace(run.Namespace), client.MatchingFields{"spec.run": run.Name, "status.phase": string(v1.MessageQueued)})
	persist(ctx, func() error {
		return query.Snapshots(ctx, maxRest, func(queued []*v1.AgentMessage) error {
			queued = slices.DeleteFunc(queued, func(message *v1.AgentMessage) bool { return message.Spec.From != "" || message.Spec.Text == "" })
			slices.SortFunc(queued, func(a, b *v1.AgentMessage) int { return int(a.Status.Order - b.Status.Order) })
			v.tell(ctx, func() { t.Queued = queued[:min(len(queued), pageSize)] })
			return nil
		})
	}, func(error) {})
}

func (t *transcriptTab) render(run runView) content {
	t.Run, t.Draft = run, ""
	if t.Reached && display.LookOf(run.Phase()).Busy && display.Current(t.draft, t.conversation.Last()) {
		t.Draft = t.draft.GetText()
	}
	c := content{Section: "transcript", Body: render("transcript", t)}
	if !t.Reached {
		return c
	}
	if items := t.conversation.Changed(); len(items) > 0 || !t.sent {
		c.patches = []patch{{Target: "entries-" + string(run.UID), HTML: render("items", itemList{run.Namespace, items}), Partial: t.sent}}
		t.sent = true
	}
	return c
}

type itemList struct {
	Namespace string
	Items     []*conversation.Item
}
