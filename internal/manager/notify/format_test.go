package notify

import (
	"encoding/json"
	"errors"
	"html"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/cloudevents/sdk-go/v2/event"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
)

func question(text string) notice {
	return notice{
		PendingNotification: v1.PendingNotification{
			Number: 2, Reason: v1.ReasonQuestion, BlockedActionID: "q1",
			Notification: v1.Notification{Kind: v1.NotifyBlocked, Message: text, Time: metav1.Unix(1800000000, 0)},
		},
		run: types.NamespacedName{Namespace: "web", Name: "fix-a"}, uid: "uid", parent: "fix",
	}
}

func TestAWebhookIsACloudEventThatEachKeyVerifies(t *testing.T) {
	keys := []string{signingKey, "whsec_" + strings.Repeat("next", 8)}
	hook, err := receiverSpec{SigningKeys: keys, BearerToken: "token"}.webhook()
	if err != nil {
		t.Fatal(err)
	}
	header, body, err := hook.encode(time.Now(), question("Café?"))
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range keys {
		verifier, _ := standardwebhooks.NewWebhook(key)
		if err := verifier.Verify(body, header); err != nil {
			t.Error(err)
		}
	}
	var got event.Event
	if err := json.Unmarshal(body, &got); err != nil || got.Validate() != nil {
		t.Fatalf("%s: %v, %v", body, err, got.Validate())
	}
	for _, field := range [][2]string{
		{got.ID(), "uid-2"}, {header.Get("webhook-id"), "uid-2"}, {got.Type(), "dev.agentrun.run.blocked"},
		{got.Source() + "/" + got.Subject(), "/apis/agentrun.dev/v1/namespaces/web/agentruns/fix-a"},
		{header.Get("Authorization"), "Bearer token"}, {header.Get("Content-Type"), event.ApplicationCloudEventsJSON + "; charset=utf-8"},
		{string(got.Data()), `{"namespace":"web","name":"fix-a","uid":"uid","parent":"fix","kind":"Blocked","reason":"Question","message":"Café?","blockedActionID":"q1"}`},
	} {
		if field[0] != field[1] {
			t.Errorf("got %s, want %s", field[0], field[1])
		}
	}
}

func slackMessageFor(t *testing.T, text string) (message slackMessage) {
	t.Helper()
	_, body, err := slack{}.encode(time.Now(), question(text))
	if err != nil || json.Unmarshal(body, &message) != nil {
		t.Fatalf("%s: %v", body, err)
	}
	return message
}

func TestASlackMessageSaysWhichRunNeedsWhat(t *testing.T) {
	message := slackMessageFor(t, "a < b & c?")
	got := []string{message.Text, message.Blocks[0].Text.Text, message.Blocks[1].Text.Text, message.Blocks[2].Elements[0].Text}
	want := []string{"▲ web/fix-a has a question", "▲ *web/fix-a* has a question", "a &lt; b &amp; c?", "`kubectl agentrun attach -n web fix-a` · uid-2"}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzAnAgentsTextStaysTextWithinSlacksLimits(f *testing.F) {
	for _, text := range []string{"", " ", "<!channel> @here <@U1> #general", "<https://a.test|b> *c* `d` :tada:", strings.Repeat("&", 1024), strings.Repeat("é<", 2000), "\xff\u202e"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		message, without := slackMessageFor(t, text), slackMessageFor(t, "")
		if message.Text != without.Text || *message.Blocks[0].Text != *without.Blocks[0].Text {
			t.Errorf("the agent's text reached markup: %+v", message)
		}
		for _, block := range message.Blocks[1 : len(message.Blocks)-1] {
			said := block.Text
			if length := utf8.RuneCountInString(said.Text); said.Type != "plain_text" || *said.Emoji || length < 1 || length > maxSlackText {
				t.Errorf("%d characters as %+v", length, said)
			}
			if slackEntities.Replace(html.UnescapeString(said.Text)) != said.Text {
				t.Errorf("%q is not wholly escaped", said.Text)
			}
		}
	})
}

func TestRetryAfterIsSecondsOrADateUpToAnHour(t *testing.T) {
	now := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "30": 30 * time.Second, "99999999999999999999": time.Hour,
		"Fri, 01 Jan 2027 12:02:00 GMT": 2 * time.Minute, "Fri, 01 Jan 2027 11:00:00 GMT": 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q: got %v, want %v", header, got, want)
		}
	}
}

func TestANotificationNamesWhoStartedItsRun(t *testing.T) {
	started := question("Which?")
	started.user = "<dev>"
	hook, err := receiverSpec{SigningKeys: []string{signingKey}}.webhook()
	if err != nil {
		t.Fatal(err)
	}
	_, body, bodyErr := hook.encode(time.Now(), started)
	_, message, err := slack{}.encode(time.Now(), started)
	var decoded struct{ Data struct{ User string } }
	if err := errors.Join(bodyErr, err, json.Unmarshal(body, &decoded)); err != nil {
		t.Fatal(err)
	}
	if decoded.Data.User != "<dev>" || !strings.Contains(string(message), "started by ") || !strings.Contains(string(message), "lt;dev") {
		t.Errorf("got %s\nand %s", body, message)
	}
}
