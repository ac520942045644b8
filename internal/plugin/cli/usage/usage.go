// Package usage is the verb that shows what runs have spent.
package usage

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

type asker struct {
	*session.Session
	since, format string
	by            []string
	all           bool
}

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	a := &asker{Session: s}
	command := &cobra.Command{
		Use:   "usage",
		Short: "Show what runs have spent on models",
		Long: `Show the model calls, tokens and cost of runs, deleted ones included, in the namespaces whose runs you may list.

Usage is recorded by day in UTC, so the whole of the first day counts.`,
		Example: `  kubectl agentrun usage --since 7d --by user

  # Every team's month so far, for a spreadsheet
  kubectl agentrun usage -A --since 2027-01-01 --by label:team,model -o csv`,
		Args:              session.Arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			// Comparing namespaces makes sense only across them.
			flags := command.Flags()
			a.all = a.all || flags.Changed("by") && slices.Contains(a.by, "namespace") && !flags.Changed("namespace")
			return a.run(command.Context())
		},
	}
	flags := command.Flags()
	flags.StringVar(&a.since, "since", "30d", "Count from this long ago, such as 7d or 12h, or from a date such as 2027-01-31")
	flags.StringSliceVar(&a.by, "by", []string{"namespace"}, "Group by namespace, user, model, day or label:KEY, or by several with commas between")
	flags.BoolVarP(&a.all, "all-namespaces", "A", false, "Count every namespace whose runs you may list. --by namespace implies it, unless -n is given")
	flags.StringVarP(&a.format, "output", "o", "table", "The format: table, json or csv")
	return command
}

func (a *asker) run(ctx context.Context) error {
	write, ok := formats[strings.ToLower(strings.TrimSpace(a.format))]
	if !ok {
		return fmt.Errorf("--output must be table, json or csv, not %q", a.format)
	}
	since, err := firstDay(a.since, time.Now())
	if err != nil {
		return err
	}
	request := &pb.GetUsageRequest{Since: since}
	for _, name := range a.by {
		request.By = append(request.By, strings.TrimSpace(name))
	}
	if !a.all {
		if request.Namespace, err = a.Namespace(); err != nil {
			return err
		}
	}
	gateway, err := a.Gateway(ctx)
	if err != nil {
		return err
	}
	response, err := gateway.Usage(ctx, request)
	if err != nil {
		return err
	}
	if err := write(a.Out, request, response); err != nil {
		return err
	}
	switch total := response.GetTotal(); {
	case total.GetRuns() == 0 && a.all:
		output.Note(a.ErrOut, "No usage is recorded since %s in a namespace whose runs you may list.", since)
	case total.GetRuns() == 0:
		output.Note(a.ErrOut, "No usage is recorded since %s in the namespace %s.", since, request.GetNamespace())
	case total.GetUnpricedRuns() > 0:
		output.Note(a.ErrOut, "The cost leaves out %d of %d runs, whose model had no price.", total.GetUnpricedRuns(), total.GetRuns())
	}
	return nil
}

// maxDays keeps a span from overflowing.
const maxDays = 100 * 365

// firstDay returns the day in UTC that --since names.
func firstDay(since string, now time.Time) (string, error) {
	since = strings.TrimSpace(since)
	if date, err := time.Parse(time.DateOnly, since); err == nil {
		return agentrun.Day(date), nil
	}
	span, err := time.ParseDuration(since)
	if count, ok := strings.CutSuffix(since, "d"); ok {
		var days int
		days, err = strconv.Atoi(count)
		span = time.Duration(min(max(days, -1), maxDays)) * 24 * time.Hour
	}
	if err != nil || span < 0 {
		return "", fmt.Errorf("--since must be a span such as 7d or 12h, or a date such as 2027-01-31, not %q", since)
	}
	return agentrun.Day(now.Add(-span)), nil
}
