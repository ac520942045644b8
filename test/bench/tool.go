package main

import (
	"context"
	"errors"

	"agentrun.dev/agentrun/test/modelserver"
)

// measureToolCall times the gaps between a model's requests. Its answers alternate between a tool that the
// agent's container refuses at once and one that the worker refuses itself, so the trip is all that differs.
func measureToolCall(ctx context.Context, b *bench) ([]row, error) {
	const pairs = 100
	run, model := b.newRun("caller", func(request *modelserver.Request) modelserver.Reply {
		switch step := request.Step(); {
		case step == 2*pairs:
			return finishTask
		case step%2 == 0:
			return modelserver.Call("read_file", modelserver.JSON(modelserver.Args{"path": "missing", "offset": step + 1}))
		default:
			return modelserver.Call("no_such_tool", modelserver.JSON(modelserver.Args{"path": "missing", "offset": step + 1}))
		}
	})
	if err := b.Create(ctx, run); err != nil {
		return nil, err
	}
	if _, err := b.awaitRun(ctx, run.Name, succeeded); err != nil {
		return nil, err
	}
	requests := model.Requests()
	if len(requests) != 2*pairs+1 {
		return nil, errors.New("the model was asked more often than it answered")
	}
	trip := row{what: "a tool call's round trip through the agent's container, beyond one in the worker", unit: "ms", target: 1}
	for i := 0; i < 2*pairs; i += 2 {
		through, within := requests[i+1].Time.Sub(requests[i].Time), requests[i+2].Time.Sub(requests[i+1].Time)
		trip.measured = append(trip.measured, milliseconds(through-within))
	}
	return []row{trip}, nil
}
