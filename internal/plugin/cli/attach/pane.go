package attach

import (
	"slices"

	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// pane shows the end of a transcript. Entries are laid out only once they are in sight.
type pane struct {
	terminal output.Terminal
	unfolded bool
	blocks   []block
	draft    *pb.Draft
	// reached is set once the gateway has answered.
	reached bool
	// unread counts the segments before the first block.
	unread  int64
	inSetup bool
	// scrolled counts the lines below the pane.
	scrolled int
}

type block struct {
	entry *pb.Entry
	// lines is nil until the entry is laid out.
	lines []string
}

func (p *pane) add(batch *pb.ViewTranscriptResponse) {
	if !p.reached {
		p.reached, p.unread, p.inSetup = true, batch.GetAfterSegment(), batch.GetAfterSegment() == 0
	}
	for _, entry := range batch.GetEntries() {
		p.inSetup = display.InSetup(p.inSetup, entry)
		p.blocks = append(p.blocks, block{entry: entry})
		// What someone is reading stays where it is.
		if p.scrolled > 0 {
			p.scrolled += len(p.linesOf(len(p.blocks) - 1))
		}
	}
}

func (p *pane) addEarlier(page []*pb.ViewTranscriptResponse) {
	if len(page) == 0 || page[len(page)-1].GetThroughSegment() != p.unread {
		return
	}
	var earlier []block
	for _, batch := range page {
		for _, entry := range batch.GetEntries() {
			earlier = append(earlier, block{entry: entry})
		}
	}
	p.blocks, p.unread = append(earlier, p.blocks...), page[0].GetAfterSegment()
}

func (p *pane) restyle(terminal output.Terminal, unfolded bool) {
	p.terminal, p.unfolded, p.scrolled = terminal, unfolded, 0
	for i := range p.blocks {
		p.blocks[i].lines = nil
	}
}

func (p *pane) linesOf(i int) []string {
	if p.blocks[i].lines == nil {
		p.blocks[i].lines = append([]string{}, layOut(p.blocks[i].entry, p.terminal, p.unfolded)...)
	}
	return p.blocks[i].lines
}

// lastLines returns so many of the entries' last lines, or all that there are.
func (p *pane) lastLines(count int) []string {
	var parts [][]string
	have := 0
	for i := len(p.blocks) - 1; i >= 0 && have < count; i-- {
		lines := p.linesOf(i)
		lines = lines[max(0, len(lines)-(count-have)):]
		parts, have = append(parts, lines), have+len(lines)
	}
	slices.Reverse(parts)
	return slices.Concat(parts...)
}

// scroll moves up by so many lines, and reports whether less than a page is left above.
func (p *pane) scroll(by, height int) (nearTop bool) {
	wanted := max(0, p.scrolled+by)
	have := len(p.lastLines(wanted + 2*height))
	p.scrolled = max(0, min(wanted, have-height))
	return have < wanted+2*height
}

// draftLines returns the text that the model is writing, unless the transcript has gone beyond it.
func (p *pane) draftLines() []string {
	if len(p.blocks) == 0 || !display.Current(p.draft, p.blocks[len(p.blocks)-1].entry) {
		return nil
	}
	text := &pb.ModelResponse_Block{Kind: &pb.ModelResponse_Block_Text{Text: p.draft.GetText()}}
	return layOut(&pb.Entry{Kind: &pb.Entry_ModelResponse{ModelResponse: &pb.ModelResponse{Blocks: []*pb.ModelResponse_Block{text}}}}, p.terminal, true)
}

// view returns exactly height lines. Unless the pane is scrolled, pending follows the entries.
func (p *pane) view(height int, pending []string) []string {
	lines := p.lastLines(p.scrolled + height)
	if p.scrolled == 0 {
		lines = append(lines, pending...)
		lines = lines[max(0, len(lines)-height):]
	}
	return append(lines, make([]string, height)...)[:height]
}
