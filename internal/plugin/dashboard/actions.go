package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/input"
	"agentrun.dev/agentrun/internal/plugin/steer"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

const (
	// maxFormBytes leaves room for the longest message, encoded.
	maxFormBytes = 2 << 20
	// actionTimeout covers a write, and the wait for what became of it.
	actionTimeout = 2 * steer.Patience
	// maxStartBytes and startTimeout leave room for the most files that a run can have.
	maxStartBytes = maxFormBytes + viewer.MaxFiles*workerenv.MaxAttachmentBytes
	startTimeout  = 10 * time.Minute
)

var attemptKey = regexp.MustCompile(`^[a-z0-9]{1,32}$`)

// submission is a form that the user has sent.
type submission struct {
	*http.Request
	text string
	// key is the same when the browser repeats an attempt whose outcome it has not learnt.
	key string
}

// outcome is a sentence for the user, and perhaps the address to show next.
type outcome struct{ text, next string }

// action serves a form. 504 tells the browser to keep its key, since a write may have happened.
func action(act func(context.Context, submission) (outcome, error), maxBytes int64, timeout time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxBytes)
		form, err := readSubmission(r)
		var done outcome
		if err == nil {
			ctx, cancel := context.WithTimeout(r.Context(), timeout)
			defer cancel()
			done, err = act(ctx, form)
		}
		switch {
		case errors.Is(err, steer.ErrNoAnswer):
			http.Error(w, "No reply from the cluster, so this may or may not have arrived. Send it again: it arrives only once.", http.StatusGatewayTimeout)
		case err != nil:
			http.Error(w, plaintext.Printable(err.Error()), http.StatusUnprocessableEntity)
		default:
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.Header().Set("Location", done.next)
			_, _ = io.WriteString(w, done.text)
		}
	}
}

func readSubmission(r *http.Request) (submission, error) {
	// Files that do not fit in memory go to temporary ones, which the server removes.
	if err := cmp.Or(r.ParseForm(), r.ParseMultipartForm(maxFormBytes)); err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return submission{}, fmt.Errorf("cannot read the form: %w", err)
	}
	text, err := input.Read(strings.NewReader(r.PostFormValue("text")))
	if err != nil {
		return submission{}, fmt.Errorf("the text was not sent: %w", err)
	}
	key := r.PostFormValue("key")
	if key != "" && !attemptKey.MatchString(key) {
		return submission{}, errors.New("the form's key must be up to 32 lower-case letters and digits")
	}
	return submission{r, text, key}, nil
}

func (d *Dashboard) actOnRun(ctx context.Context, form submission) (outcome, error) {
	run := d.Board.Run(form.PathValue("namespace"), form.PathValue("name")).DeepCopy()
	if run == nil || string(run.UID) != form.PostFormValue("uid") {
		return outcome{}, errors.New("this run has been deleted")
	}
	switch verb := form.PostFormValue("verb"); verb {
	case "send", "interrupt":
		if form.text == "" {
			return outcome{}, errors.New("the message is empty")
		}
		message := steer.Message(run, form.text)
		// The question that the user read, which need not be the one that is open now.
		message.Spec.Answers = form.PostFormValue("answers")
		message.Spec.Interrupt = verb == "interrupt"
		return d.deliver(ctx, "message", message, form)
	case "approve":
		return d.deliver(ctx, "approval", steer.Decision(run, form.PostFormValue("call"), v1.Approve, form.text), form)
	case "deny":
		return d.deliver(ctx, "denial", steer.Decision(run, form.PostFormValue("call"), v1.Deny, form.text), form)
	case "retry", "continue":
		again, err := steer.Retry(run)
		if verb == "continue" {
			again, err = steer.Resume(run, "")
		}
		if err != nil {
			return outcome{}, err
		}
		return d.create(ctx, again, form)
	case "cancel":
		return outcome{text: "cancelled " + run.Name}, steer.Cancel(ctx, d.Cluster, run, v1.CancelTree)
	case "cancel-self":
		return outcome{text: "cancelled " + run.Name + ", but not its descendants"}, steer.Cancel(ctx, d.Cluster, run, v1.CancelSelf)
	case "undo-cancel":
		return outcome{text: "a message can bring " + run.Name + " back"}, steer.Cancel(ctx, d.Cluster, run, "")
	default:
		return outcome{}, fmt.Errorf("there is no action %q", verb)
	}
}

func (d *Dashboard) deliver(ctx context.Context, what string, message *v1.AgentMessage, form submission) (outcome, error) {
	if form.key != "" {
		message.Name = message.Spec.Run + "-" + form.key
	}
	if err := steer.Send(ctx, d.Cluster, message); err != nil {
		return outcome{}, fmt.Errorf("the %s was not sent: %w", what, err)
	}
	message, err := steer.Outcome(ctx, d.Cluster, message)
	switch {
	case err != nil:
		// No failure, which would invite the user to send it again.
		return outcome{text: fmt.Sprintf("%s sent, but what became of it is not known: %v", what, err)}, nil
	case message.Status.Phase == v1.MessageRejected:
		return outcome{}, errors.New(what + " " + steer.Describe(message))
	}
	return outcome{text: what + " " + steer.Describe(message)}, nil
}
