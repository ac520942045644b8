package dashboard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/input"
	"agentrun.dev/agentrun/internal/plugin/steer"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

const (
	// maxFormBytes leaves room for the longest message, encoded.
	maxFormBytes = 2 << 20
	// actionTimeout covers a write, and the wait for what became of it.
	actionTimeout = 2 * steer.Patience
)

// serveAction answers with a sentence for the user.
func (d *Dashboard) serveAction(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	if err := r.ParseForm(); err != nil {
		http.Error(w, "Cannot read the form: "+err.Error(), http.StatusBadRequest)
		return
	}
	run := d.Board.Run(r.PathValue("namespace"), r.PathValue("name"))
	if run == nil || string(run.UID) != r.PostForm.Get("uid") {
		http.Error(w, "This run has been deleted.", http.StatusNotFound)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), actionTimeout)
	defer cancel()
	outcome, err := d.act(ctx, run.DeepCopy(), r.PostForm)
	if err != nil {
		http.Error(w, plaintext.Printable(err.Error()), http.StatusUnprocessableEntity)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, outcome)
}

func (d *Dashboard) act(ctx context.Context, run *v1.AgentRun, form url.Values) (outcome string, err error) {
	text, err := input.Read(strings.NewReader(form.Get("text")))
	if err != nil {
		return "", fmt.Errorf("the text was not sent: %w", err)
	}
	switch verb := form.Get("verb"); verb {
	case "send":
		if text == "" {
			return "", errors.New("the message is empty")
		}
		return d.deliver(ctx, "message", steer.Message(run, text))
	case "approve":
		return d.deliver(ctx, "approval", steer.Decision(run, form.Get("call"), v1.Approve, text))
	case "deny":
		return d.deliver(ctx, "denial", steer.Decision(run, form.Get("call"), v1.Deny, text))
	case "cancel":
		return "cancelled " + run.Name, steer.Cancel(ctx, d.Cluster, run, v1.CancelTree)
	case "cancel-self":
		return "cancelled " + run.Name + ", but not its descendants", steer.Cancel(ctx, d.Cluster, run, v1.CancelSelf)
	case "undo-cancel":
		return "a message can bring " + run.Name + " back", steer.Cancel(ctx, d.Cluster, run, "")
	default:
		return "", fmt.Errorf("there is no action %q", verb)
	}
}

func (d *Dashboard) deliver(ctx context.Context, what string, message *v1.AgentMessage) (string, error) {
	if err := d.Cluster.Create(ctx, message); err != nil {
		return "", fmt.Errorf("the %s was not sent: %w", what, err)
	}
	message, err := steer.Outcome(ctx, d.Cluster, message)
	switch {
	case err != nil:
		// No failure, which would invite the user to send it again.
		return fmt.Sprintf("%s sent, but what became of it is not known: %v", what, err), nil
	case message.Status.Phase == v1.MessageRejected:
		return "", errors.New(what + " " + steer.Describe(message))
	}
	return what + " " + steer.Describe(message), nil
}
