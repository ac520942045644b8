package trigger

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"connectrpc.com/connect"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/time/rate"

	"agentrun.dev/agentrun/internal/forge/credential"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	deliveriesPerSecond = 10
	deliveryBurst       = 50
	// maxReading bounds the memory that bodies take before their senders are known.
	maxReading = 16
)

// bodies reads requests, a few at a time.
type bodies chan struct{}

// read returns a POST's body, or else answers the request itself.
func (b bodies) read(w http.ResponseWriter, r *http.Request, limit int64) (body []byte, ok bool) {
	select {
	case b <- struct{}{}:
		defer func() { <-b }()
	case <-r.Context().Done():
		return nil, false
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("the body may have %d KiB", limit>>10), http.StatusRequestEntityTooLarge)
	} else if err != nil {
		http.Error(w, "the body did not arrive whole", http.StatusBadRequest)
	}
	return body, err == nil
}

// receiver is the listener of a webhook's trigger.
type receiver struct {
	Options
	secret *credential.Secret
	bodies bodies
	limit  *rate.Limiter
	// delivering keeps two deliveries with one key from each starting a run.
	delivering sync.Mutex
}

func newReceiver(options Options) *receiver {
	return &receiver{
		Options: options, secret: credential.New(credential.Options{Dir: options.SecretDir}),
		bodies: make(bodies, maxReading), limit: rate.NewLimiter(deliveriesPerSecond, deliveryBurst),
	}
}

// work keeps the trigger's status true to the Secret, which the kubelet may fill at any time.
func (r *receiver) work(ctx context.Context) {
	for status := (health{Options: r.Options}); ctx.Err() == nil; pause(ctx, retryInterval) {
		now := &pb.ReportHealthRequest{Reason: reasonListening, Message: "taking webhooks"}
		if r.secret.Value(credential.KeyToken) == "" {
			now.Reason, now.Message = reasonSecretNotFound, fmt.Sprintf("the Secret %q is missing, or has no key token: create it", r.SecretName)
		}
		// A report that fails is made again.
		_ = status.report(ctx, now)
	}
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	token, header := r.secret.Value(credential.KeyToken), request.Header
	scheme, bearer, _ := strings.Cut(header.Get("Authorization"), " ")
	known := token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(strings.TrimSpace(bearer)), []byte(token)) == 1
	var body []byte
	if known || header.Get("Webhook-Signature") != "" {
		var ok bool
		if body, ok = r.bodies.read(w, request, workerenv.MaxWebhookBytes); !ok {
			return
		}
	}
	switch {
	case !known && !signed(header, body, token):
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "send the trigger's token as a bearer token, or sign the request with it", http.StatusUnauthorized)
	case request.URL.Path != "/":
		http.Error(w, "webhooks go to /", http.StatusNotFound)
	case request.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "webhooks are sent with POST", http.StatusMethodNotAllowed)
	// Only now, so that a stranger cannot use up the sender's allowance.
	case !r.limit.Allow():
		w.Header().Set("Retry-After", "1")
		http.Error(w, fmt.Sprintf("the limit is %d deliveries a second", deliveriesPerSecond), http.StatusTooManyRequests)
	default:
		r.Masker.Add(token)
		id := cmp.Or(header.Get("Webhook-Id"), header.Get("Idempotency-Key"), rand.Text())
		r.deliver(request.Context(), w, &pb.DeliverRequest{Id: plaintext.Valid(id), Body: []byte(r.Masker.Mask(string(body)))})
	}
}

// signed checks a Standard Webhooks signature. The key is what a token in base64 encodes, or else the token itself.
func signed(header http.Header, body []byte, token string) bool {
	for _, verifier := range []func() (*standardwebhooks.Webhook, error){
		func() (*standardwebhooks.Webhook, error) { return standardwebhooks.NewWebhook(token) },
		func() (*standardwebhooks.Webhook, error) { return standardwebhooks.NewWebhookRaw([]byte(token)) },
	} {
		if webhook, err := verifier(); err == nil && strings.TrimPrefix(token, "whsec_") != "" && webhook.Verify(body, header) == nil {
			return true
		}
	}
	return false
}

func (r *receiver) deliver(ctx context.Context, w http.ResponseWriter, delivery *pb.DeliverRequest) {
	r.delivering.Lock()
	// A call that the sender's leaving cut off could still create its run, after the lock was given up.
	response, err := call(context.WithoutCancel(ctx), r.Gateway.Deliver, delivery)
	r.delivering.Unlock()

	refusal, _ := errors.AsType[*connect.Error](err)
	switch code := connect.CodeOf(err); {
	case err == nil:
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintln(w, plaintext.JSON(struct {
			Run      string `json:"run,omitempty"`
			Filtered bool   `json:"filtered,omitempty"`
		}{response.GetRunName(), response.GetRunName() == ""}))
		return
	case code == connect.CodeInvalidArgument:
		http.Error(w, refusal.Message(), http.StatusUnprocessableEntity)
	case code == connect.CodeFailedPrecondition:
		http.Error(w, refusal.Message(), http.StatusServiceUnavailable)
	default:
		http.Error(w, "the delivery was not stored: send it again", http.StatusServiceUnavailable)
	}
	r.Log.Warn("A delivery was not taken", "error", err)
}
