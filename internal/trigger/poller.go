package trigger

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/clients"
	"agentrun.dev/agentrun/internal/forge/credential"
	"agentrun.dev/agentrun/internal/protocol/repourl"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	webhookSecretKey = "webhook-secret"
	// maxForgeWebhookBytes is generous, since a push's webhook lists its commits.
	maxForgeWebhookBytes = 4 << 20
	// Webhooks bring a poll forward only so often, so that busy CI cannot spend the forge's quota.
	earlyPollInterval = 2 * time.Second
	earlyPollBurst    = 30
	// faultRetry is the longest pause after a fault, however seldom the trigger polls.
	faultRetry = 10 * time.Second
)

var errNoCredential = errors.New("no credential")

// poller is the listener of a forge's trigger. It says when to look, and a watch says where.
type poller struct {
	Options
	secret *credential.Secret
	forge  forge.Client
	bodies bodies
	// hooked and changed signal a webhook, and a change of the trigger or its runs.
	hooked, changed chan struct{}
}

func newPoller(options Options, trigger *pb.ForgeTrigger) (*poller, error) {
	repository, err := repourl.Parse(trigger.GetUrl())
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(repository.String())
	if err != nil {
		return nil, err
	}
	secret := credential.New(credential.Options{Dir: options.SecretDir, Repository: address, Masker: options.Masker})
	client, err := clients.New(trigger.GetType(), forge.Options{Repository: repository, Token: secret.Token, Transport: secret.Transport()})
	return &poller{
		Options: options, secret: secret, forge: client,
		bodies: make(bodies, maxReading), hooked: make(chan struct{}, 1), changed: make(chan struct{}),
	}, err
}

// ServeHTTP takes the forge's webhooks. They only bring a poll forward, so it does no harm that they get lost, repeated or reordered.
func (p *poller) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, ok := p.bodies.read(w, r, maxForgeWebhookBytes)
	if !ok {
		return
	}
	if secret := p.secret.Value(webhookSecretKey); secret == "" || !p.forge.VerifyWebhook(r.Header, body, secret) {
		http.Error(w, "the webhook's secret must be the one under the key "+webhookSecretKey, http.StatusUnauthorized)
		return
	}
	select {
	case p.hooked <- struct{}{}:
	default:
	}
	w.WriteHeader(http.StatusNoContent)
}

func (p *poller) work(ctx context.Context) {
	go func() {
		for trigger := p.awaitChange(ctx, ""); trigger != nil; trigger = p.awaitChange(ctx, trigger.GetVersion()) {
			// Each answer lists every run, so none is asked for while a pass is under way.
			select {
			case p.changed <- struct{}{}:
			case <-ctx.Done():
			}
		}
	}()
	var current *watch
	var nextPoll time.Time
	status, early := health{Options: p.Options}, rate.NewLimiter(rate.Every(earlyPollInterval), earlyPollBurst)
	for hooked := false; ; {
		trigger := p.awaitChange(ctx, "")
		if trigger == nil {
			return
		}
		if current == nil || !proto.Equal(current.trigger, trigger.GetForge()) {
			current, nextPoll = newWatch(p, trigger), time.Time{}
		}
		interval := time.Duration(trigger.GetForge().GetPollSeconds()) * time.Second
		due := !time.Now().Before(nextPoll)
		if due {
			nextPoll = time.Now().Add(interval)
		}
		err := current.pass(ctx, trigger.GetRuns(), due, hooked)
		if ctx.Err() != nil {
			return
		}
		// A pass between polls does not retry what failed, and so says nothing of whether it is mended.
		if due || hooked || err != nil {
			err = errors.Join(err, status.report(ctx, p.health(current, err)))
		}
		if err != nil {
			nextPoll = earlier(nextPoll, time.Now().Add(faultRetry))
		}
		hooked = false
		select {
		case <-ctx.Done():
		case <-p.changed:
		case <-time.After(time.Until(earlier(nextPoll, current.nextVisit()))):
		case <-p.hooked:
			hooked = early.Allow()
			if !hooked {
				nextPoll = earlier(nextPoll, time.Now().Add(earlyPollInterval))
			}
		}
	}
}

// earlier ignores a second time that is zero.
func earlier(a, b time.Time) time.Time {
	if b.IsZero() || a.Before(b) {
		return a
	}
	return b
}

// health names what is wrong, with its remedy.
func (p *poller) health(w *watch, err error) *pb.ReportHealthRequest {
	reason, message := reasonListening, fmt.Sprintf("watching %s as %s", w.trigger.GetUrl(), w.access.Login)
	_, limited := errors.AsType[*forge.RateLimitError](err)
	refusal, fromGateway := errors.AsType[*connect.Error](err)
	switch {
	case errors.Is(err, errNoCredential):
		reason, message = reasonSecretNotFound, fmt.Sprintf("the Secret %q is missing, or has neither token nor app-id and private-key: create it", p.SecretName)
	case errors.Is(err, forge.ErrUnauthorized):
		reason, message = reasonCredentialRefused, fmt.Sprintf("put a valid token into the Secret %q: %v", p.SecretName, err)
	case errors.Is(err, credential.ErrRefused):
		reason, message = reasonCredentialRefused, fmt.Sprintf("check the App in the Secret %q: %v", p.SecretName, err)
	case errors.Is(err, forge.ErrForbidden):
		reason, message = reasonRightsMissing, fmt.Sprintf("give the credential in the Secret %q more rights: %v", p.SecretName, err)
	case errors.Is(err, forge.ErrNotFound):
		reason, message = reasonRepositoryNotFound, fmt.Sprintf("check forge.url and forge.type, and that the credential may see the repository: %v", err)
	case limited:
		reason, message = reasonRateLimited, fmt.Sprintf("%v: nothing is lost, but raise forge.pollSeconds if it happens often", err)
	case fromGateway:
		reason, message = reasonRunRefused, refusal.Message()
	case err != nil:
		reason, message = reasonForgeUnavailable, fmt.Sprintf("check forge.url, and that the listener's pod may reach it: %v", err)
	}
	return &pb.ReportHealthRequest{Reason: reason, Message: message, ReadThrough: w.readThrough.Unix(), CanChangeWorkflows: w.access.CanChangeWorkflows}
}
