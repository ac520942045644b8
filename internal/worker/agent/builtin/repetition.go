package builtin

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// The model is told after warnRepeats repeated steps in a row. The turn fails after
	// maxFailedRepeats of them have failed, or after maxRepeats.
	warnRepeats      = 2
	maxFailedRepeats = 6
	maxRepeats       = 24

	// A step is a poll, and never a repeat, if it took slowPoll, or slept and took sleepingPoll.
	slowPoll     = 10 * time.Second
	sleepingPoll = time.Second

	repeatWarning = "You are repeating calls that you have made before, with the same results. Do something different. To wait for " +
		"something, call wait_for_events, or sleep between checks. If the task cannot be done, call finish_task with success: false."
)

// repetition follows a transcript, to tell when the model goes round in circles. A step
// is one answer's calls with their results, and repeats if it has occurred since the
// last input. So a circle of any length is found, and a wait always ends one.
type repetition struct {
	// read is how many entries have been taken in.
	read int
	seen map[[sha256.Size]byte]bool
	open *step
	// repeats counts the latest steps, none of which was new, and failures those that failed.
	repeats, failures int
	lastCall          string
	warned            bool
}

type step struct {
	began, ended        time.Time
	calls, results      []string
	failed, changedFile bool
}

var numbers = regexp.MustCompile(`[0-9]+`)

// update must be called only while every call has its result.
func (r *repetition) update(entries []*pb.Entry) {
	// Only what follows the latest input counts, however long the transcript is.
	for i := len(entries) - 1; i >= r.read; i-- {
		if entries[i].GetTurnStarted() != nil || entries[i].GetInput() != nil {
			*r = repetition{read: i + 1}
		}
	}
	for ; r.read < len(entries); r.read++ {
		switch entry := entries[r.read]; {
		case entry.GetModelResponse() != nil:
			r.closeStep()
			r.open = stepOf(entry)
		case entry.GetNotice().GetText() == repeatWarning:
			r.closeStep()
			r.warned = true
		case r.open != nil:
			r.open.add(entry)
		}
	}
	r.closeStep()
}

func stepOf(answer *pb.Entry) *step {
	s := &step{began: answer.GetTime().AsTime()}
	for _, block := range answer.GetModelResponse().GetBlocks() {
		if use := block.GetToolUse(); use != nil {
			s.calls = append(s.calls, use.GetName()+" "+canonical(use.GetArguments()))
		}
	}
	return s
}

// canonical sorts the arguments, and drops the white space between them.
func canonical(arguments string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(arguments), &fields) != nil {
		return arguments
	}
	sorted, _ := json.Marshal(fields)
	return string(sorted)
}

func (s *step) add(entry *pb.Entry) {
	s.changedFile = s.changedFile || entry.GetCheckpoint() != nil
	if entry.GetToolResult() == nil {
		return
	}
	output := entry.GetToolResult().GetOutput()
	text := output.GetText()
	if output.GetIsError() {
		// The same failure often comes with another time or process id.
		s.failed, text = true, numbers.ReplaceAllString(text, "0")
	}
	for _, image := range output.GetImages() {
		text += fmt.Sprint(sha256.Sum256(image.GetData()))
	}
	s.results, s.ended = append(s.results, text), entry.GetTime().AsTime()
}

func (s *step) isPoll() bool {
	took := s.ended.Sub(s.began)
	return took >= slowPoll || took >= sleepingPoll && strings.Contains(strings.Join(s.calls, " "), "sleep")
}

func (r *repetition) closeStep() {
	s := r.open
	if r.open = nil; s == nil || len(s.calls) == 0 {
		return
	}
	key := sha256.Sum256([]byte(strings.Join(s.calls, "\x00") + "\x00" + strings.Join(s.results, "\x00")))
	if !r.seen[key] || s.isPoll() || s.changedFile && !s.failed {
		if r.seen == nil {
			r.seen = map[[sha256.Size]byte]bool{}
		}
		r.seen[key], r.repeats, r.failures, r.warned = true, 0, 0, false
		return
	}
	r.repeats, r.lastCall = r.repeats+1, s.calls[0]
	if s.failed {
		r.failures++
	}
}

// checkProgress warns a model that repeats itself, and ends the turn if it goes on.
func (t *turn) checkProgress() *pb.TurnEnded {
	r := &t.repetition
	switch r.update(t.worker.Transcript()); {
	case r.failures >= maxFailedRepeats || r.repeats >= maxRepeats:
		return agent.Failed(reasonNoProgress, "the model repeated earlier calls with the same results %d times in a row, though it was told so. The last was: %s",
			r.repeats, plaintext.Shorten(r.lastCall, maxActivityBytes))
	case r.repeats >= warnRepeats && !r.warned:
		t.worker.Record(&pb.Entry{Kind: &pb.Entry_Notice{Notice: &pb.Notice{Text: repeatWarning, ForModel: true}}})
	}
	return nil
}
