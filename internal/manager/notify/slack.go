package notify

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// maxSlackText is the most that Slack takes in one text object.
const maxSlackText = 3000

// slack posts Block Kit messages to an incoming webhook.
type slack struct{}

type slackMessage struct {
	// Text is what a push notification shows.
	Text        string       `json:"text"`
	Markup      bool         `json:"mrkdwn"`
	UnfurlLinks bool         `json:"unfurl_links"`
	UnfurlMedia bool         `json:"unfurl_media"`
	Blocks      []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type     string      `json:"type"`
	Text     *slackText  `json:"text,omitempty"`
	Elements []slackText `json:"elements,omitempty"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Slack takes Emoji only with plain_text, and Verbatim only with mrkdwn.
	Emoji    *bool `json:"emoji,omitempty"`
	Verbatim bool  `json:"verbatim,omitempty"`
}

// Slack allows a webhook one message a second.
func (slack) interval() time.Duration { return time.Second }

// A message may have 50 blocks, and a notice takes three. Fewer keep it readable.
func (slack) batchSize() int { return 10 }

func (slack) encode(_ time.Time, batch ...notice) (http.Header, []byte, error) {
	icon, news := headline(batch[0])
	message := slackMessage{Text: fmt.Sprintf("%s %s %s", icon, batch[0].run, news)}
	if len(batch) > 1 {
		message.Text += fmt.Sprintf(", and %d more", len(batch)-1)
	}
	for _, n := range batch {
		message.Blocks = append(message.Blocks, blocksOf(n)...)
	}
	body, err := json.Marshal(message)
	return http.Header{"Content-Type": {"application/json"}}, body, err
}

// blocksOf puts the agent's text only into plain_text, where Slack parses nothing.
// The markup holds names, which Kubernetes keeps free of it.
func blocksOf(n notice) []slackBlock {
	icon, news := headline(n)
	blocks := []slackBlock{{Type: "section", Text: markup(fmt.Sprintf("%s *%s* %s", icon, n.run, news))}}
	if text := escapeForSlack(n.Message); strings.TrimSpace(text) != "" {
		blocks = append(blocks, slackBlock{Type: "section", Text: &slackText{Type: "plain_text", Text: text, Emoji: new(false)}})
	}
	command := fmt.Sprintf("`kubectl agentrun attach -n %s %s` · %s", n.run.Namespace, n.run.Name, n.id())
	footer := []slackText{*markup(command)}
	if n.user != "" {
		footer = append(footer, slackText{Type: "plain_text", Text: escapeForSlack("started by " + n.user), Emoji: new(false)})
	}
	return append(blocks, slackBlock{Type: "context", Elements: footer})
}

func markup(text string) *slackText { return &slackText{Type: "mrkdwn", Text: text, Verbatim: true} }

func headline(n notice) (icon, news string) {
	phase, news := v1.Phase(n.Kind), "was cancelled"
	switch n.Kind {
	case v1.NotifySuccess:
		news = "succeeded"
	case v1.NotifyError:
		news = "failed"
	case v1.NotifyBlocked:
		switch n.Reason {
		case v1.ReasonApproval:
			news = "needs an approval"
		case v1.ReasonBudgetSpent, v1.ReasonModelNotPriced:
			news = "is held by a budget"
		default:
			news = "has a question"
		}
	case v1.NotifyCannotStart:
		phase, news = v1.PhasePending, "cannot start"
	case v1.NotifyCancelled:
	}
	return display.LookOf(phase).Icon, news
}

var slackEntities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// escapeForSlack shortens before it escapes, so that no entity is cut in two.
func escapeForSlack(text string) string {
	text = plaintext.Printable(text)
	for limit := maxSlackText; ; limit = limit * 3 / 4 {
		if escaped := slackEntities.Replace(plaintext.Shorten(text, limit)); len(escaped) <= maxSlackText {
			return escaped
		}
	}
}
