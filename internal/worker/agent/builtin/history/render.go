package history

import (
	"strings"

	"agentrun.dev/agentrun/internal/worker/briefing"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// What the model reads for the results that have no text.
const (
	timedOutResult = "The wait timed out: nothing arrived that ends it. Decide what comes next; you may wait again."
	// This must not read as if the run had been stopped.
	overtakenResult   = "New input has arrived, and follows. Go on with the task."
	interruptedResult = "This call was interrupted, and may have done none, part or all of its work. " +
		"Recent changes to files may be lost, and background processes gone. Check before you repeat it."
	missingResult = "This call has no result."
	blankResult   = "(no output)"
)

// What the model reads when nobody else has spoken.
const (
	noteStart = "<" + briefing.EventTag + ` kind="note">` + "\n"
	noteEnd   = "\n</" + briefing.EventTag + ">"

	cutNote = noteStart + "Your answer was cut at the output limit. If you were writing a tool call, it was dropped and " +
		"not run: do that work in smaller steps. If you were writing text, go on from where it stopped." + noteEnd
	emptyNote    = noteStart + "Your answer was empty. Go on with the task, or call finish_task." + noteEnd
	unparsedNote = noteStart + "Your answer holds a tool call as plain text, so nothing was run. Make the call again, as a real " +
		"tool call in the format that you were given. If the text was your final report, give it to finish_task." + noteEnd
	continueNote = noteStart + "Go on with the task." + noteEnd
)

func renderResult(result *pb.ToolResult) model.Result {
	rendered := model.Result{UseID: result.GetCallId(), Text: missingResult}
	switch variant := result.GetVariant().(type) {
	case *pb.ToolResult_Output:
		rendered.Text, rendered.IsError = variant.Output.GetText(), variant.Output.GetIsError()
		rendered.Images = variant.Output.GetImages()
		if strings.TrimSpace(rendered.Text) == "" {
			rendered.Text = blankResult
		}
	case *pb.ToolResult_WaitForEvents:
		rendered.Text = timedOutResult
	case *pb.ToolResult_Cancel:
		rendered.Text = overtakenResult
	case *pb.ToolResult_Interrupted:
		rendered.Text, rendered.IsError = interruptedResult, true
	}
	return rendered
}
