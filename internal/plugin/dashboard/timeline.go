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
	// entriesPerSpan bounds the phases of a row by its entries.
	entriesPerSpan = 8
	// wakesParameter numbers the pages of the table of wakes.
	wakesParameter = "wakes"
)

type timelineTab struct {
	ctx   context.Context
	visit *visit
	// entries is how many are read for a row.
	entries int64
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
	Current           string
	Rows              []chartRow
	Wakes             []wake
	Phases            []v1.Phase
	Pager, WakesPager pager
	Lost              error
	// Earlier links to a longer past, if a row lacks its start.
	Earlier string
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
	return (&timelineTab{ctx: ctx, visit: v, entries: askedEntries(v.request.URL.Query(), rowEntries)}).render
}

func (t *timelineTab) render(run runView) content {
	root := append(t.visit.Board.Ancestors(run.AgentRun), run.AgentRun)[0]
	c, query := chart{Current: run.Name, Phases: phases}, t.visit.request.URL.Query()
	if tree, found := display.Subtree(t.visit.Board.Descendants(root), client.ObjectKeyFromObject(root)); found {
		c.Rows, c.Pager = paginate(t.rowsOf(tree, 0, run.now), query, pageParameter)
	}
	t.readPasts(c.Rows)
	for i, row := range c.Rows {
		past := t.pasts[row.UID]
		if c.Lost = cmp.Or(c.Lost, past.lost); past.read {
			if c.Rows[i].spans = past.Spans(row.AgentRun); past.Partial {
				c.Earlier = earlierLink(query, t.entries)
			}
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
	c.Wakes, c.WakesPager = paginate(c.Wakes, query, wakesParameter)
	return content{Section: "timeline", Body: render("timeline", c)}
}

func (t *timelineTab) rowsOf(tree display.Tree, depth int, now time.Time) []chartRow {
	rows := []chartRow{{runView: t.visit.viewOf(tree.Run, now).underParent(), Depth: min(depth, maxIndent)}}
	for _, child := range tree.Children {
		rows = append(rows, t.rowsOf(child, depth+1, now)...)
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
			p := &past{History: timeline.History{MaxSpans: int(t.entries / entriesPerSpan)}, stop: stop}
			t.pasts[row.UID] = p
			request := &pb.ViewTranscriptRequest{Run: viewer.Reference(row), Tail: new(t.entries), Outline: true}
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
