package triggers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	// The manager's image has no zone files.
	_ "time/tzdata"

	cron "github.com/netresearch/go-cron"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

// Schedule is what follows from a trigger's schedule.
type Schedule struct {
	// Due is the time to create the run RunName for. It is zero if there is none.
	Due     time.Time
	RunName string
	// Cancel lists the runs that it replaces.
	Cancel []*v1.AgentRun
	Next   time.Time
}

// DecideSchedule follows CronJob's rules: of the times that were missed, only the latest gets a run.
func DecideSchedule(trigger *v1.AgentTrigger, runs []*v1.AgentRun, now time.Time) (Schedule, error) {
	spec := trigger.Spec.Schedule
	times, err := parseSchedule(spec)
	if err != nil {
		return Schedule{}, err
	}
	plan := Schedule{Next: times.Next(now)}
	if plan.Next.IsZero() {
		return Schedule{}, fmt.Errorf("schedule.cron: %q names no time that will come", spec.Cron)
	}
	last := cmp.Or(trigger.Status.LastScheduleTime, &trigger.CreationTimestamp).Time
	due := times.Prev(now.Truncate(time.Second).Add(time.Second))
	tooLate := spec.StartingDeadlineSeconds > 0 && now.Sub(due) > time.Duration(spec.StartingDeadlineSeconds)*time.Second
	if !due.After(last) || repeats(times, last, due) || tooLate || trigger.Spec.Suspend {
		return plan, nil
	}
	name := agentrun.UniqueName(trigger.Name, fmt.Sprint("-", due.Unix()/60))
	// This time's own run exists if the manager died before it had written the trigger's status.
	unfinished := slices.DeleteFunc(slices.Clone(runs), func(run *v1.AgentRun) bool { return agentrun.Finished(run) || run.Name == name })
	switch spec.ConcurrencyPolicy {
	case v1.ForbidConcurrent:
		if len(unfinished) > 0 {
			return plan, nil
		}
	case v1.ReplaceConcurrent:
		plan.Cancel = unfinished
	case v1.AllowConcurrent:
	}
	plan.Due, plan.RunName = due, name
	return plan, nil
}

// repeats reports whether due is only the same time of day again, after the clocks went back.
// A schedule for every hour keeps its rhythm through that.
func repeats(times *cron.SpecSchedule, last, due time.Time) bool {
	const everyHour = 1<<24 - 1
	wall := func(t time.Time) string { return t.In(times.Location).Format(time.DateTime) }
	return times.Hour&everyHour != everyHour && wall(due) <= wall(last)
}

func parseSchedule(spec *v1.ScheduleTrigger) (*cron.SpecSchedule, error) {
	zone := cmp.Or(strings.TrimSpace(spec.TimeZone), "UTC")
	if _, err := time.LoadLocation(zone); err != nil || zone == "Local" {
		return nil, fmt.Errorf("schedule.timeZone: %q is not a time zone: use a name such as Europe/Berlin", zone)
	}
	fields := strings.Fields(spec.Cron)
	parsed, err := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom | cron.LenientSteps | cron.DowStepToSaturday).
		Parse("CRON_TZ=" + zone + " " + strings.Join(fields, " "))
	times, ok := parsed.(*cron.SpecSchedule)
	if err != nil || !ok {
		return nil, fmt.Errorf(`schedule.cron: %w: use five fields such as "0 2 * * *", or a name such as @daily`, cmp.Or(err, errors.New("it names no times of the day")))
	}
	return times, nil
}
