package command

import (
	"io"
	"strings"
	"sync"
	"time"

	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// resultBytes is a little under what a run's status holds.
	resultBytes = 15 << 10
	// failureBytes is how much output a failure's message quotes.
	failureBytes = 2 << 10

	// The transcript gets the first liveBytes of a turn's output as it comes, and
	// the last lateBytes when the program exits.
	liveBytes = 256 << 10
	lateBytes = 64 << 10
	// recordDelay gathers lines into one entry.
	recordDelay = time.Second
	// entryCost counts against liveBytes, so that a slow trickle cannot make
	// thousands of segments.
	entryCost = 512
)

// output takes what a program prints to the log, the transcript and its result.
type output struct {
	stdout, stderr io.Writer
	// result is the end of the standard output, and end that of both streams.
	result, end *process.Buffer

	turn    agent.Turn
	closers []io.Closer

	mu      sync.Mutex
	pending strings.Builder
	timer   *time.Timer
	budget  int
	late    *process.Buffer
}

func newOutput(turn agent.Turn, options Options) *output {
	o := &output{
		result: process.NewBuffer(0, resultBytes),
		end:    process.NewBuffer(0, failureBytes),
		late:   process.NewBuffer(0, lateBytes),
		turn:   turn,
		budget: liveBytes,
	}
	stream := func(also io.Writer) io.Writer {
		lines := process.NewLines(func(text string) {
			options.Output(text)
			o.add(text)
		})
		o.closers = append(o.closers, lines)
		return io.MultiWriter(lines, also)
	}
	o.stdout, o.stderr = stream(o.result), stream(io.Discard)
	return o
}

func (o *output) add(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, _ = io.WriteString(o.end, text)
	if o.budget <= 0 {
		_, _ = io.WriteString(o.late, text)
		return
	}
	o.budget -= len(text)
	o.pending.WriteString(text)
	if o.timer == nil {
		o.timer = time.AfterFunc(recordDelay, o.flush)
	}
}

// flush records the lines that have gathered.
func (o *output) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.timer != nil {
		o.timer.Stop()
		o.timer = nil
	}
	o.record(o.pending.String())
	o.pending.Reset()
}

func (o *output) close() {
	for _, closer := range o.closers {
		_ = closer.Close()
	}
	o.flush()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.record(o.late.String())
}

func (o *output) record(text string) {
	if text != "" {
		o.budget -= entryCost
		o.turn.Record(&pb.Entry{Kind: &pb.Entry_AgentOutput{AgentOutput: &pb.AgentOutput{Text: text}}})
	}
}
