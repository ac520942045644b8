package viewer

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"agentrun.dev/agentrun/test/expect"
)

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func TestARefusedAttemptThatStillSendsTakesNothingFromTheNext(t *testing.T) {
	// As in Connect's requests, GetBody rewinds the one reader.
	shared := strings.NewReader("request")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, BaseURL, shared)
	expect.NoError(t, err)
	request.GetBody = func() (io.ReadCloser, error) {
		_, err := shared.Seek(0, io.SeekStart)
		return io.NopCloser(shared), err
	}

	keys := &signIn{key: "old", renewAt: time.Now().Add(time.Hour)}
	var refused io.Reader
	echoSecond := roundTripFunc(func(attempt *http.Request) (*http.Response, error) {
		if refused == nil {
			// Another call has signed in again meanwhile.
			refused, keys.key = attempt.Body, "new"
			return &http.Response{StatusCode: http.StatusUnauthorized, Body: http.NoBody}, nil
		}
		_, err := io.Copy(io.Discard, refused)
		return &http.Response{StatusCode: http.StatusOK, Body: attempt.Body}, err
	})
	response, err := signedIn{keys, echoSecond}.RoundTrip(request)
	expect.NoError(t, err)
	defer response.Body.Close()
	sent, err := io.ReadAll(response.Body)
	expect.NoError(t, err)
	expect.Text(t, "the second attempt's body", string(sent), "request")
}
