// Package conversation folds a transcript's entries into the items that a page shows.
package conversation

import (
	"fmt"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxOutputBytes is when a command's output goes on in a new item, since a changed item is sent whole.
const maxOutputBytes = 16 << 10

// Kind is how an item looks.
type Kind string

// The kinds of item.
const (
	Setup  Kind = "setup"
	Turn   Kind = "turn"
	User   Kind = "user"
	Event  Kind = "event"
	Agent  Kind = "agent"
	Output Kind = "output"
	Call   Kind = "call"
	Ending Kind = "ending"
	Stop   Kind = "stop"
	Note   Kind = "note"
)

// Item is one or more entries that belong together.
type Item struct {
	// ID is the same wherever the reading of the transcript began.
	ID    string
	Kind  Kind
	Time  time.Time
	Title string
	Text  string
	// Phase, if set, gives the item its icon and colour.
	Phase v1.Phase
	// From names the run that an event came from.
	From string
	// Open is set for a call without a result, and for set-up without its end marker.
	Open bool
	// Preview, Arguments and Outcome are a call's.
	Preview   string
	Arguments []transcript.Argument
	Outcome   string
	Steps     []*pb.SetupStep

	// listed is set while the item is among the changed ones.
	listed bool
}

// Conversation takes entries in order. Its zero value is empty.
type Conversation struct {
	last      *pb.Entry
	sameTime  int
	latest    *Item
	setup     *Item
	openCalls map[string]*Item
	uses      map[string]*pb.ToolUse
	// stoppedAt is the time of the latest stop, which several inputs may name.
	stoppedAt time.Time
	// overtaken is the call that new input has closed in this turn.
	overtaken *Item
	// denied is set from a denial until the result that it causes.
	denied  bool
	changed []*Item
}

// Last returns the latest entry, or nil.
func (c *Conversation) Last() *pb.Entry { return c.last }

// Changed returns the items that are new or different since the last call, the new ones in order.
func (c *Conversation) Changed() []*Item {
	changed := c.changed
	c.changed = nil
	for _, item := range changed {
		item.listed = false
	}
	return changed
}

// Add takes in the next entry.
func (c *Conversation) Add(entry *pb.Entry) {
	if c.sameTime++; c.last == nil || !entry.GetTime().AsTime().Equal(c.last.GetTime().AsTime()) {
		c.sameTime = 0
	}
	c.last = entry
	switch kind := entry.GetKind().(type) {
	case *pb.Entry_ExecutionStarted, *pb.Entry_SetupStep, *pb.Entry_SetupPhaseEnded:
		c.addSetup(entry)
	case *pb.Entry_TurnStarted:
		c.overtaken = nil
		c.begin(Item{Kind: Turn, Title: fmt.Sprint("Turn ", kind.TurnStarted.GetNumber())})
	case *pb.Entry_Input:
		if approval := kind.Input.GetApproval(); approval != nil {
			c.denied = !approval.GetApproved()
		}
		c.addStop(kind.Input.GetAfterStop())
		c.begin(inputItem(kind.Input))
	case *pb.Entry_ModelResponse:
		c.noteUses(kind.ModelResponse)
		if text := transcript.Said(kind.ModelResponse); text != "" {
			c.begin(Item{Kind: Agent, Text: text})
		}
	case *pb.Entry_AgentOutput:
		if c.latest == nil || c.latest.Kind != Output || len(c.latest.Text) > maxOutputBytes {
			c.begin(Item{Kind: Output})
		}
		c.touch(c.latest).Text += kind.AgentOutput.GetText()
	case *pb.Entry_ToolCall:
		c.addCall(kind.ToolCall)
	case *pb.Entry_ToolResult:
		c.addResult(kind.ToolResult)
	case *pb.Entry_TurnEnded:
		if item, shown := endingItem(kind.TurnEnded); shown {
			c.begin(item)
		}
	case *pb.Entry_Compaction:
		c.begin(Item{Kind: Call, Title: "summary", Preview: "The conversation was summarised for the model", Text: kind.Compaction.GetSummary()})
	case *pb.Entry_Checkpoint:
	default:
		if text := transcript.Render(entry); text != "" {
			c.begin(Item{Kind: Note, Text: text})
		}
	}
}

func (c *Conversation) addSetup(entry *pb.Entry) {
	started := entry.GetExecutionStarted()
	if started != nil && c.setup != nil && c.setup.Open {
		cutOff := c.touch(c.setup)
		cutOff.Open, cutOff.Outcome = false, "not finished"
	}
	if started != nil {
		c.setup = c.begin(Item{Kind: Setup, Preview: "in pod " + started.GetPodName()})
	} else if c.setup == nil {
		c.setup = c.begin(Item{Kind: Setup})
	}
	setup := c.touch(c.setup)
	setup.Open = display.InSetup(setup.Open, entry)
	if step := entry.GetSetupStep(); step != nil {
		if setup.Steps = append(setup.Steps, step); step.GetFailed() {
			setup.Phase, setup.Outcome = v1.PhaseError, "failed"
		}
	}
}

func (c *Conversation) begin(item Item) *Item {
	item.Time = c.last.GetTime().AsTime()
	item.ID = fmt.Sprintf("entry-%x-%d", item.Time.UnixNano(), c.sameTime)
	c.latest = &item
	return c.touch(c.latest)
}

func (c *Conversation) touch(item *Item) *Item {
	if !item.listed {
		c.changed, item.listed = append(c.changed, item), true
	}
	return item
}
