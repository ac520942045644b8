package forge_test

import (
	"errors"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/test/expect"
)

func TestWhichRevisionStoodAtATime(t *testing.T) {
	const capacity, labelled, lost = 5, 10, -1
	for name, c := range map[string]struct {
		seconds []int64
		deleted int64
		want    int
	}{
		"the last one before it":                   {seconds: []int64{1, 9, 11, 12}, want: 1},
		"not an edit of the same second":           {seconds: []int64{1, 10}, want: 0},
		"the first, if it was opened with a label": {seconds: []int64{10, 10, 11}, want: 0},
		"whatever else was deleted":                {seconds: []int64{1, 9, 11}, deleted: 1, want: 1},
		"none, if that one was deleted":            {seconds: []int64{1, 9, 11}, deleted: 9, want: lost},
		"none, if the history begins later":        {seconds: []int64{11, 12}, want: lost},
		"none, if the forge may have dropped it":   {seconds: []int64{1, 11, 12, 13, 14}, want: lost},
		"none, without a history":                  {want: lost},
	} {
		var history []forge.Revision
		for _, second := range c.seconds {
			history = append(history, forge.Revision{At: time.Unix(second, 0), Deleted: second == c.deleted})
		}
		got, err := forge.RevisionAsOf(history, capacity, time.Unix(labelled, 0))
		if errors.Is(err, forge.ErrTextLost) {
			got = lost
		}
		expect.Equal(t, name, got, c.want)
	}
}
