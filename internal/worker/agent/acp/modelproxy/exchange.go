package modelproxy

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/model"
)

const (
	maxErrorBodyBytes = 64 << 10
	maxTroubleBytes   = 1 << 10
)

// exchange is one request on its way to the provider, and the answer.
type exchange struct {
	*Proxy
	main, generates bool
}

func (e exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if err := e.authorize(request); err != nil {
		return nil, err
	}
	return e.transport.RoundTrip(request)
}

func (e exchange) answered(response *http.Response) error {
	if response.StatusCode == http.StatusOK {
		e.note(nil)
		if e.generates {
			response.Body = e.count(response)
		}
		return nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBodyBytes))
	// Some servers quote the key that they refuse.
	text := e.masker.JSON(string(body))
	response.Body, response.ContentLength = io.NopCloser(strings.NewReader(text)), -1
	response.Header.Del("Content-Length")
	// The agent would follow a redirect by itself, past the proxy.
	response.Header.Del("Location")

	kind := model.RequestRefused
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusBadRequest && strings.Contains(text, "API_KEY_INVALID"):
		kind = model.KeyRefused
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		kind = model.Unavailable
	}
	e.note(&model.Error{Kind: kind, Message: plaintext.Shorten(fmt.Sprintf("%s: %s", response.Status, strings.TrimSpace(text)), maxTroubleBytes)})
	return nil
}

func (e exchange) failed(w http.ResponseWriter, request *http.Request, err error) {
	if request.Context().Err() != nil {
		return
	}
	trouble, ok := errors.AsType[*model.Error](err)
	if !ok {
		trouble = &model.Error{Kind: model.Unavailable, Message: e.masker.Mask(err.Error())}
	}
	e.note(trouble)
	refuse(w, http.StatusBadGateway, trouble.Message)
}

func (e exchange) note(trouble *model.Error) {
	if e.main {
		e.setTrouble(trouble)
	}
}
