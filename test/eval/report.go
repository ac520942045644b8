package main

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"
)

// score is one agent's outcomes, in the order of the tasks.
type score struct {
	agent    string
	outcomes []outcome
}

func report(out io.Writer, model string, tasks []task, scores []score) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nModel: %s\n\nAGENT\tTASK\tCALLS\tTOKENS\tOUTCOME\n", model)
	for _, score := range scores {
		for i, outcome := range score.outcomes {
			fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\n", score.agent, tasks[i].name, outcome.modelCalls, outcome.tokens, cmp.Or(outcome.fault, "passed"))
		}
	}
	fmt.Fprint(table, "\nAGENT\tTASKS\tPASSED\tCALLS\tTOKENS\n")
	for _, score := range scores {
		for _, group := range []string{"open", "held out"} {
			var passed, all int
			var sum outcome
			for i, outcome := range score.outcomes {
				if tasks[i].heldOut != (group == "held out") {
					continue
				}
				all, sum.modelCalls, sum.tokens = all+1, sum.modelCalls+outcome.modelCalls, sum.tokens+outcome.tokens
				if outcome.fault == "" {
					passed++
				}
			}
			fmt.Fprintf(table, "%s\t%s\t%d of %d\t%d\t%d\n", score.agent, group, passed, all, sum.modelCalls, sum.tokens)
		}
	}
	return table.Flush()
}
