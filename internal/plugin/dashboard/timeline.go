package dashboard

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/dashboard/timeline"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// maxIndent is the depth beyond which rows are indented no further.
	maxIndent = 4
	// rowEntries bounds what the gateway reads for a row.
	rowEntries = 2000
)

type timelineTab struct {
	ctx   context.Context
	visit *visit
	// pasts are those of the rows that are shown.
	pasts map[types.UID]*past
}

// past is what has been read of one run's transcript.
type past struct {
	timeline.History
	// begun is set by the first batch, and read once all that was stored has come.
	begun, read bool
	lost        error
	stop        context.CancelFunc
}

type chart struct {
	timeline.Axis
	Current string
	Rows    []chartRow
	Wakes   []wake
	Phases  []v1.Phase
	Pager   pager
	Lost    error
	// Partial is set if a row lacks its start.
	Partial bool
}

type chartRow struct {
	runView
	Depth int
	Bars  []timeline.Bar
	spans []timeline.Span
}

// wake is a wait or a block that has ended.
type wake struct {
	timeline.Bar
	Run runView
	At  time.Time
}

func newTimelineTab(ctx context.Context, v *visit, _ *v1.AgentRun) tab {
	return (&timelineTab{ctx: ctx, visit: v}).render
}

func (t *timelineTab) render(run runView) content {
	root := append(t.visit.Board.Ancestors(run.AgentRun), run.AgentRun)[0]
	c := chart{Current: run.Name, Phases: phases}
	if tree, found := display.Subtree(t.visit.Board.Descendants(root), client.ObjectKeyFromObject(root)); found {
		c.Rows, c.Pager = paginate(rowsOf(tree, 0, run.now), t.visit.request.URL.Query())
	}
	t.readPasts(c.Rows)
	for i, row := range c.Rows {
		past := t.pasts[row.UID]
		if c.Lost = cmp.Or(c.Lost, past.lost); past.read {
			c.Rows[i].spans, c.Partial = past.Spans(row.AgentRun), c.Partial || past.Partial
			c.Cover(c.Rows[i].spans, run.now)
		}
	}
	for i, row := range c.Rows {
		c.Rows[i].Bars = c.Bars(row.spans)
		for _, bar := range c.Rows[i].Bars {
			if len(bar.Causes) > 0 {
				c.Wakes = append(c.Wakes, wake{bar, row.runView, bar.Since.Add(bar.Length)})
			}
		}
	}
	slices.SortStableFunc(c.Wakes, func(a, b wake) int { return b.At.Compare(a.At) })
	c.Wakes = c.Wakes[:min(len(c.Wakes), pageSize)]
	return content{Section: "timeline", Body: render("timeline", c)}
}

func rowsOf(tree display.Tree, depth int, now time.Time) []chartRow {
	rows := []chartRow{{runView: viewOf(tree.Run, now).underParent(), Depth: min(depth, maxIndent)}}
	for _, child := range tree.Children {
		rows = append(rows, rowsOf(child, depth+1, now)...)
	}
	return rows
}

// readPasts follows the transcripts of these rows, and no others.
func (t *timelineTab) readPasts(rows []chartRow) {
	before := t.pasts
	t.pasts = make(map[types.UID]*past, len(rows))
	for _, row := range rows {
		if t.pasts[row.UID] = before[row.UID]; t.pasts[row.UID] == nil {
			ctx, stop := context.WithCancel(t.ctx)
			p := &past{stop: stop}
			t.pasts[row.UID] = p
			request := &pb.ViewTranscriptRequest{Run: viewer.Reference(row), Tail: new(int64(rowEntries)), Outline: true}
			go t.visit.followTranscript(ctx, request, &p.lost, p.add)
		}
		delete(before, row.UID)
	}
	for _, gone := range before {
		gone.stop()
	}
}

func (p *past) add(batch *pb.ViewTranscriptResponse) {
	if !p.begun {
		p.begun, p.Partial = true, batch.GetAfterSegment() > 0
	}
	for _, entry := range batch.GetEntries() {
		p.Add(entry)
	}
	p.read = p.read || batch.GetCaughtUp()
}
