package trigger

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/test/expect"
)

const token = "whsec_bWFkZS11cC13ZWJob29rLWtleQ=="

var bearer = http.Header{"Authorization": {"Bearer " + token}}

func post(handler http.Handler, header http.Header, body string) int {
	request, response := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	request.Header = header
	handler.ServeHTTP(response, request)
	return response.Code
}

func TestAWebhookIsTakenOnlyFromItsSenderAndOnlyOnceStored(t *testing.T) {
	sign := func(body string, at time.Time) http.Header {
		signer, err := standardwebhooks.NewWebhook(token)
		expect.NoError(t, err)
		signature, err := signer.Sign("1", at, []byte(body))
		expect.NoError(t, err)
		return http.Header{"Webhook-Id": {"1"}, "Webhook-Timestamp": {fmt.Sprint(at.Unix())}, "Webhook-Signature": {signature}}
	}
	for name, c := range map[string]struct {
		secret  string
		header  http.Header
		body    string
		gateway error
		want    int
	}{
		"the token":                   {token + "\r\n", bearer, "{}", nil, http.StatusOK},
		"a signature":                 {token, sign("{}", time.Now()), "{}", nil, http.StatusOK},
		"nothing":                     {token, http.Header{}, "{}", nil, http.StatusUnauthorized},
		"another token":               {"other", bearer, "{}", nil, http.StatusUnauthorized},
		"no token on either side":     {"", http.Header{"Authorization": {"Bearer "}}, "{}", nil, http.StatusUnauthorized},
		"the signature of other text": {token, sign("[]", time.Now()), "{}", nil, http.StatusUnauthorized},
		"an old signature":            {token, sign("{}", time.Now().Add(-time.Hour)), "{}", nil, http.StatusUnauthorized},
		"too much":                    {token, bearer, strings.Repeat("x", workerenv.MaxWebhookBytes+1), nil, http.StatusRequestEntityTooLarge},
		"what was not stored":         {token, bearer, "{}", connect.NewError(connect.CodeUnavailable, errors.New("away")), http.StatusServiceUnavailable},
		"what no expression can read": {token, bearer, "{}", connect.NewError(connect.CodeInvalidArgument, errors.New("no key")), http.StatusUnprocessableEntity},
	} {
		t.Run(name, func(t *testing.T) {
			options, gateway := testOptions(t, c.secret)
			gateway.err = c.gateway
			expect.Equal(t, "the status", post(newReceiver(options), c.header, c.body), c.want)
			expect.Equal(t, "it was passed on", len(gateway.deliveries) == 1, c.want == http.StatusOK || c.gateway != nil)
		})
	}
}

func TestOnlyTheSendersOwnRequestsCountTowardItsRate(t *testing.T) {
	options, gateway := testOptions(t, token)
	receiver := newReceiver(options)
	for range 2 * deliveryBurst {
		post(receiver, http.Header{}, "{}")
	}
	for post(receiver, bearer, token) != http.StatusTooManyRequests && len(gateway.deliveries) < 100*deliveryBurst {
		expect.NoText(t, "the delivery", string(gateway.deliveries[0].GetBody()), token)
	}
	if taken := len(gateway.deliveries); taken < deliveryBurst || taken >= 100*deliveryBurst {
		t.Errorf("%d deliveries were taken at once", taken)
	}
}
