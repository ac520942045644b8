package triggers_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/agentrun/triggers"
	"agentrun.dev/agentrun/test/expect"
)

const address = "https://git.example.com/team/app"

func at(text string) time.Time {
	parsed, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return parsed
}

func forgeTrigger(name string) *v1.AgentTrigger {
	return &v1.AgentTrigger{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1.AgentTriggerSpec{Prompt: "Add a test.", Forge: &v1.ForgeTrigger{Type: v1.ForgeGitea, URL: address, SecretName: "forge"}},
	}
}

func runIn(name string, phase v1.Phase, queued bool) *v1.AgentRun {
	run := &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1.AgentRunStatus{Phase: phase}}
	if queued {
		run.Annotations = map[string]string{v1.QueuedAnnotation: "true"}
	}
	return run
}

func TestARunHasTheTriggersRepositoryBesideTheTemplates(t *testing.T) {
	template := &v1.AgentTemplate{}
	template.Spec.Wait = &v1.WaitSettings{HibernateAfterSeconds: new(int32(0))}
	template.Spec.Workspace = &v1.Workspace{Repositories: []v1.Repository{{URL: address + "-docs"}, {URL: address + ".git", Path: "src", Ref: "develop"}}}
	run := triggers.NewForgeRun(forgeTrigger("app"), template, v1.Subject{Number: 7, Branch: "topic"}, "The text.")
	expect.Equal(t, "the name and the prompt", run.Name+" "+run.Spec.Prompt, "app-pr-7 Add a test.\n\nThe text.")
	expect.Equal(t, "the repositories", run.Spec.Workspace.Repositories, []v1.Repository{
		{URL: address + "-docs"}, {URL: address + ".git", Path: "src", Ref: "topic", SecretName: "forge", Forge: v1.ForgeGitea},
	})
	expect.Equal(t, "the template's own", template.Spec.Workspace.Repositories[1].Ref, "develop")
	expect.Equal(t, "the timers", []int32{*run.Spec.Wait.HibernateAfterSeconds, *run.Spec.Wait.IdleTimeoutSeconds, *run.Spec.TTLSecondsAfterDone}, []int32{0, 604800, 604800})
}

func TestLongNamesStayApart(t *testing.T) {
	name := func(last string) string {
		return triggers.NewForgeRun(forgeTrigger(strings.Repeat("a", 51)+last), nil, v1.Subject{Number: 123456789, Branch: "b"}, "").Name
	}
	if a, b := name("a"), name("b"); a == b || len(a) > 63 {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestOnlyRunsAtWorkKeepOthersQueued(t *testing.T) {
	queue := triggers.DecideQueue(3, []*v1.AgentRun{
		runIn("a-10", v1.PhasePending, true), runIn("a-9", "", true), runIn("a-8", v1.PhaseCancelled, true),
		runIn("a-1", v1.PhaseInProgress, false), runIn("a-2", v1.PhasePending, false),
		runIn("a-3", v1.PhaseWaitingForEvents, false), runIn("a-4", v1.PhaseBlocked, false), runIn("a-5", v1.PhaseSuccess, false),
	})
	expect.Equal(t, "the queue", fmt.Sprintln(len(queue.Release), queue.Release[0].Name, queue.Active, queue.Queued), "1 a-9 3 1\n")
}

func TestOneTriggerFollowsAPullRequest(t *testing.T) {
	all := []v1.AgentTrigger{*forgeTrigger("c"), *forgeTrigger("b"), *forgeTrigger("a"), {}}
	run := runIn("r", v1.PhaseInProgress, false)
	follower := func() string {
		return triggers.Name(triggers.Follower(all, run, "https://GIT.example.com:443/Team/app.git"))
	}
	expect.Equal(t, "at first", follower(), "a")
	run.Status.PullRequests = []v1.PullRequest{{Repository: address, Trigger: "b"}}
	expect.Equal(t, "once one does", follower(), "b")
	expect.Equal(t, "who may steer it", []bool{triggers.Follows(&all[0], run), triggers.Follows(&all[1], run), triggers.Follows(&all[3], run)}, []bool{false, true, false})
	run.Labels = map[string]string{v1.TriggerLabel: "c"}
	expect.Equal(t, "of a triggered run", follower(), "c")
	expect.Equal(t, "in another repository", triggers.Name(triggers.Follower(all, run, address+"-docs")), "")
}

func TestAScheduleFollowsCronJobsRules(t *testing.T) {
	type schedule = v1.ScheduleTrigger
	for name, c := range map[string]struct {
		spec      schedule
		last, now string
		waiting   bool
		want      string
	}{
		"nothing is due before its time":     {schedule{Cron: "0 2 * * *"}, "2027-01-01 12:00", "2027-01-02 01:59", false, "none, then 01-02 02:00"},
		"a run is due at its time":           {schedule{Cron: " 0  2 * * *\r\n"}, "2027-01-01 12:00", "2027-01-02 02:00", false, "01-02 02:00, then 01-03 02:00"},
		"and not twice":                      {schedule{Cron: "0 2 * * *"}, "2027-01-02 02:00", "2027-01-02 02:00", false, "none, then 01-03 02:00"},
		"only the latest that was missed":    {schedule{Cron: "* * * * *"}, "2020-01-01 00:00", "2027-01-02 02:07", false, "01-02 02:07, then 01-02 02:08"},
		"but not past the deadline":          {schedule{Cron: "@daily", StartingDeadlineSeconds: 60}, "2027-01-01 00:00", "2027-01-02 00:02", false, "none, then 01-03 00:00"},
		"the zone counts":                    {schedule{Cron: "0 2 * * *", TimeZone: "Europe/Berlin"}, "2027-01-01 12:00", "2027-01-02 01:00", false, "01-02 01:00, then 01-03 01:00"},
		"an hour that the clocks skip runs":  {schedule{Cron: "30 2 * * *", TimeZone: "Europe/Berlin"}, "2027-03-27 01:30", "2027-03-28 01:30", false, "03-28 01:30, then 03-29 00:30"},
		"one that they repeat runs once":     {schedule{Cron: "30 2 * * *", TimeZone: "Europe/Berlin"}, "2027-10-31 00:30", "2027-10-31 01:30", false, "none, then 11-01 01:30"},
		"a day or a weekday is enough":       {schedule{Cron: "0 0 15 * 1"}, "2027-01-01 00:00", "2027-01-04 00:00", false, "01-04 00:00, then 01-11 00:00"},
		"Allow starts beside a waiting run":  {schedule{Cron: "@hourly"}, "2027-01-01 00:00", "2027-01-01 01:00", true, "01-01 01:00, then 01-01 02:00"},
		"Forbid does not":                    {schedule{Cron: "@hourly", ConcurrencyPolicy: v1.ForbidConcurrent}, "2027-01-01 00:00", "2027-01-01 01:00", true, "none, then 01-01 02:00"},
		"Forbid makes up for it afterwards":  {schedule{Cron: "@hourly", ConcurrencyPolicy: v1.ForbidConcurrent}, "2027-01-01 00:00", "2027-01-01 01:30", false, "01-01 01:00, then 01-01 02:00"},
		"Replace cancels the run that waits": {schedule{Cron: "@hourly", ConcurrencyPolicy: v1.ReplaceConcurrent}, "2027-01-01 00:00", "2027-01-01 01:00", true, "01-01 01:00 for waiting, then 01-01 02:00"},
		"a bad line is named":                {schedule{Cron: "61 * * * *"}, "2027-01-01 00:00", "2027-01-01 01:00", false, "schedule.cron"},
		"so is one with no times of the day": {schedule{Cron: "@every 5m"}, "2027-01-01 00:00", "2027-01-01 01:00", false, "schedule.cron"},
		"and a day that never comes":         {schedule{Cron: "0 0 30 2 *"}, "2027-01-01 00:00", "2027-01-01 01:00", false, "schedule.cron"},
		"and a zone that is none":            {schedule{Cron: "@daily", TimeZone: "Berlin"}, "2027-01-01 00:00", "2027-01-01 01:00", false, "schedule.timeZone"},
	} {
		t.Run(name, func(t *testing.T) {
			trigger := &v1.AgentTrigger{Spec: v1.AgentTriggerSpec{Schedule: &c.spec}}
			trigger.Status.LastScheduleTime = new(metav1.NewTime(at(c.last)))
			runs := []*v1.AgentRun{runIn("old", v1.PhaseSuccess, false)}
			if c.waiting {
				runs = append(runs, runIn("waiting", v1.PhaseWaitingForEvents, false))
			}
			plan, err := triggers.DecideSchedule(trigger, runs, at(c.now))
			got := "none"
			if !plan.Due.IsZero() {
				got = plan.Due.UTC().Format("01-02 15:04")
			}
			for _, run := range plan.Cancel {
				got += " for " + run.Name
			}
			if got += ", then " + plan.Next.UTC().Format("01-02 15:04"); err != nil {
				got, _, _ = strings.Cut(err.Error(), ":")
			}
			expect.Equal(t, "the plan", got, c.want)
		})
	}
}

func TestAWebhookIsFilteredAndKeyed(t *testing.T) {
	many := "[" + strings.Repeat("1,", 999) + "1]"
	for name, c := range map[string]struct{ filter, key, body, want string }{
		"without expressions any body is its own key": {"", "", "not JSON", agentrun.Hash("id")},
		"the filter passes":                           {"body.n > 1", "body.k", "\uFEFF" + `{"n":2,"k":"a"}`, agentrun.Hash("a")},
		"the filter drops":                            {"body.n > 1", "body.k", `{"n":1}`, "dropped"},
		"a number is a key":                           {"", "body.n", `{"n":2}`, agentrun.Hash("2")},
		"a list is not":                               {"", "body", `[]`, "webhook.key gives list"},
		"a missing field is named":                    {"body.status == 'firing'", "", `{}`, "webhook.filter: no such key: status"},
		"a body that is not JSON is refused":          {"true", "", "a=b", "not JSON"},
		"so is one that nests too deep":               {"true", "", strings.Repeat("[", 20_000), "not JSON"},
		"bad syntax is found at once":                 {"body.a ==", "", "", "webhook.filter: Syntax error"},
		"so is a wrong variable":                      {"", "request.id", "", "write CEL over the variable body"},
		"and a wrong type":                            {"'yes'", "", "", "must give bool"},
		"the cost is bounded":                         {"body.all(a, body.all(b, a == b))", "", many, "cost limit"},
	} {
		t.Run(name, func(t *testing.T) {
			webhook, err := triggers.CompileWebhook(&v1.WebhookTrigger{Filter: c.filter, Key: c.key})
			var got string
			if err == nil {
				var passes bool
				if got, passes, err = webhook.Route("id", []byte(c.body)); !passes {
					got = "dropped"
				}
			}
			if err != nil {
				got = err.Error()
			}
			expect.Text(t, "the outcome", got, c.want)
		})
	}
}

func TestATriggerIsReadyOnceItsListenerSaysSo(t *testing.T) {
	trigger := forgeTrigger("app")
	for _, c := range []struct {
		listener string
		fault    *agentrun.Fault
		want     string
	}{
		{"", nil, "False Starting Reconciling"},
		{"CredentialRefused", nil, "False CredentialRefused Stalled"},
		{v1.ReasonListening, &agentrun.Fault{Reason: v1.ReasonTemplateNotFound}, "False TemplateNotFound Stalled"},
		{v1.ReasonListening, nil, "True Listening Ready"},
	} {
		trigger.Status.Listener = &v1.Listener{Reason: c.listener}
		triggers.SetConditions(trigger, c.fault, at("2027-01-01 00:00"))
		conditions := trigger.Status.Conditions
		ready := meta.FindStatusCondition(conditions, v1.ConditionReady)
		expect.Equal(t, "the conditions", fmt.Sprint(ready.Status, " ", ready.Reason, " ", conditions[len(conditions)-1].Type), c.want)
	}
}

func TestAPersonsWordsAnswerOnlyTheQuestionThatTheyReplyTo(t *testing.T) {
	question, approval := &v1.BlockedAction{Kind: v1.BlockedOnQuestion, ID: "q"}, &v1.BlockedAction{Kind: v1.BlockedOnApproval, ID: "a"}
	for name, c := range map[string]struct {
		blocked *v1.BlockedAction
		answers string
		want    v1.MessageKind
	}{
		"a comment is a user's input":            {nil, "", v1.MessageUserInput},
		"also while an approval is awaited":      {approval, "", v1.MessageUserInput},
		"a reply names its question":             {question, "q", v1.MessageUserInput},
		"also once that is no longer open":       {nil, "q", v1.MessageUserInput},
		"other words beside a question are news": {question, "", v1.MessageEvent},
	} {
		run := &v1.AgentRun{Status: v1.AgentRunStatus{BlockedAction: c.blocked}}
		message := triggers.Message(forgeTrigger("app"), run, "1", "Text.")
		triggers.FromPerson(message, run, "writer", c.answers)
		expect.Equal(t, name, []string{string(message.Spec.Kind), message.Spec.Answers, agentrun.User(message)}, []string{string(c.want), c.answers, "writer"})
	}
}
