package history

import (
	"slices"

	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// draft gathers the user's next message, whose parts come in any order.
type draft struct {
	// uses are those of the answer before it.
	uses    []*pb.ToolUse
	results map[string]model.Result
	texts   []string
	// inputsFrom is the transcript index of its first input, or zero.
	inputsFrom int
	// newInputs are those of this turn, and newFrom is the index of the first.
	newInputs []string
	newFrom   int
	// built is kept until the draft changes, since a client knows it by its address.
	built *model.Message
}

func (d *draft) answers(useID string) bool {
	return slices.ContainsFunc(d.uses, func(use *pb.ToolUse) bool { return use.GetId() == useID })
}

func (d *draft) addResult(result model.Result) {
	if d.results == nil {
		d.results = map[string]model.Result{}
	}
	d.results[result.UseID], d.built = result, nil
}

func (d *draft) addText(text string) { d.texts, d.built = append(d.texts, text), nil }

// message is acceptable to a provider, whatever the draft still lacks.
func (d *draft) message() *model.Message {
	if d.built != nil {
		return d.built
	}
	d.built = &model.Message{Texts: slices.Clip(d.texts)}
	for _, use := range d.uses {
		result, ok := d.results[use.GetId()]
		if !ok {
			result = model.Result{UseID: use.GetId(), Text: missingResult, IsError: true}
		}
		d.built.Results = append(d.built.Results, result)
	}
	if len(d.uses) == 0 && len(d.texts) == 0 {
		d.built.Texts = []string{continueNote}
	}
	return d.built
}
