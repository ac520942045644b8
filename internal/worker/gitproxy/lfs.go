package gitproxy

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/workspace/remote"
)

const (
	lfsMediaType = "application/vnd.git-lfs+json"
	batchPath    = "/objects/batch"
	ticketPath   = "/lfs/"
	// maxBatchBytes is many times what git-lfs's batches of 100 objects take.
	maxBatchBytes = 2 << 20

	download = "download"
	upload   = "upload"
	verify   = "verify"
)

// The messages of LFS's batch API, as far as its basic transfer needs them.
type (
	lfsBatch struct {
		Operation string      `json:"operation,omitempty"`
		Ref       *lfsRef     `json:"ref,omitempty"`
		Objects   []lfsObject `json:"objects"`
	}
	lfsRef struct {
		Name string `json:"name"`
	}
	lfsObject struct {
		OID           string               `json:"oid"`
		Size          int64                `json:"size"`
		Authenticated bool                 `json:"authenticated,omitempty"`
		Actions       map[string]lfsAction `json:"actions,omitempty"`
		Error         *lfsError            `json:"error,omitempty"`
	}
	lfsAction struct {
		Href      string            `json:"href"`
		Header    map[string]string `json:"header,omitempty"`
		ExpiresIn int64             `json:"expires_in,omitempty"`
		ExpiresAt string            `json:"expires_at,omitempty"`
	}
	lfsError struct {
		Code    int    `json:"code,omitempty"`
		Message string `json:"message"`
	}
)

var (
	lfsID      = regexp.MustCompile(`^[0-9a-f]{64}$`)
	lfsMethods = map[string]string{download: http.MethodGet, upload: http.MethodPut, verify: http.MethodPost}
)

func writeLFS[T lfsBatch | lfsError](w http.ResponseWriter, status int, message T) {
	w.Header().Set("Content-Type", lfsMediaType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(message)
}

// serveLFSBatch tells git-lfs where to move objects. The host's answer can hold
// credentials, as Gitea's does, so each of its actions is sealed into a ticket.
func (p *Proxy) serveLFSBatch(w http.ResponseWriter, r *http.Request, t target) error {
	batch, err := readBatch(r.Body)
	switch {
	case err != nil:
		return err
	case batch.Operation == upload && len(t.own) == 0:
		return errReadOnly(t)
	case batch.Operation == upload && !p.options.Approvals.allowsUpload(t.own[0].URL):
		// Without actions git-lfs uploads nothing, and git goes on to the push that a user
		// is asked about. The approved push runs git-lfs again.
		writeLFS(w, http.StatusOK, lfsBatch{Objects: batch.Objects})
		return nil
	}
	endpoint, err := p.lfsEndpoint(r.Context(), t, batch.Operation)
	if err != nil {
		return err
	}
	call := lfsAction{Href: strings.TrimSuffix(endpoint.Href, "/") + batchPath, Header: endpoint.Header}
	response, err := call.send(r.Context(), t, http.MethodPost, strings.NewReader(plaintext.JSON(batch)), 0)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer lfsBatch
	if err := json.NewDecoder(io.LimitReader(response.Body, maxBatchBytes)).Decode(&answer); err != nil {
		return fmt.Errorf("reading the LFS server's answer: %w", err)
	}
	for i, object := range answer.Objects {
		answer.Objects[i].Authenticated, answer.Objects[i].Actions = true, p.sealActions(t, batch.Operation, object, endpoint)
	}
	writeLFS(w, http.StatusOK, answer)
	return nil
}

func readBatch(body io.Reader) (lfsBatch, error) {
	var batch lfsBatch
	err := json.NewDecoder(io.LimitReader(body, maxBatchBytes)).Decode(&batch)
	if err != nil || batch.Operation != download && batch.Operation != upload ||
		slices.ContainsFunc(batch.Objects, func(object lfsObject) bool { return !lfsID.MatchString(object.OID) }) {
		return lfsBatch{}, refuse(http.StatusUnprocessableEntity, "this is not a batch of LFS objects of at most %d MiB", maxBatchBytes>>20)
	}
	for i, object := range batch.Objects {
		batch.Objects[i] = lfsObject{OID: object.OID, Size: object.Size}
	}
	return batch, nil
}

// lfsEndpoint returns the LFS server's URL, and the headers that log in to it.
func (p *Proxy) lfsEndpoint(ctx context.Context, t target, operation string) (lfsAction, error) {
	if t.address.IsSSH() {
		endpoint, err := p.authenticateLFS(ctx, t, operation)
		if err == nil || !t.lender.secret.HasToken() {
			return endpoint, err
		}
		// As git-lfs would, try the same host over HTTPS.
		t.address = remote.NewAddress("https", t.address.Host, "", t.address.Path)
	}
	t.path = "/" + t.address.Path + ".git"
	request, err := p.newRequest(ctx, t, infoLFS, nil)
	if err != nil {
		return lfsAction{}, err
	}
	return lfsAction{Href: request.URL.String(), Header: map[string]string{"Authorization": request.Header.Get("Authorization")}}, nil
}

func (p *Proxy) sealActions(t target, operation string, object lfsObject, endpoint lfsAction) map[string]lfsAction {
	sealed := map[string]lfsAction{}
	for name, action := range object.Actions {
		if name != operation && (name != verify || operation != upload) {
			continue
		}
		// As git-lfs does, log in to the LFS server's own host unless it says how.
		href, _ := url.Parse(action.Href)
		if server, _ := url.Parse(endpoint.Href); href != nil && server != nil && sameOrigin(href, server) && len(action.Header) == 0 && href.RawQuery == "" {
			action.Header = endpoint.Header
		}
		sealed[name] = lfsAction{
			Href: "http://" + p.config.GetAddress() + ticketPath + p.tickets.seal(ticket{
				Method: lfsMethods[name], Action: action, Object: lfsObject{OID: object.OID, Size: object.Size},
				Address: t.address, Lender: slices.Index(p.repositories, t.lender),
			}),
			ExpiresIn: action.ExpiresIn, ExpiresAt: action.ExpiresAt,
		}
	}
	return sealed
}

func (p *Proxy) serveLFSObject(w http.ResponseWriter, r *http.Request, sealed string) error {
	ticket, ok := p.tickets.open(sealed)
	if !ok || ticket.Method != r.Method {
		return refuse(http.StatusForbidden, "this is not a link that the worker gave out")
	}
	var body io.Reader
	var length int64
	switch r.Method {
	case http.MethodPut:
		body, length = r.Body, ticket.Object.Size
	case http.MethodPost:
		body = strings.NewReader(plaintext.JSON(ticket.Object))
	}
	response, err := ticket.Action.send(r.Context(), target{address: ticket.Address, lender: p.repositories[ticket.Lender]}, r.Method, body, length)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if r.Method == http.MethodGet {
		stream(w, response)
	}
	return nil
}

// send returns only a response that says success. A length of 0 is worked out from the body.
func (a lfsAction) send(ctx context.Context, t target, method string, body io.Reader, length int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.Href, body)
	if err != nil {
		return nil, refuse(http.StatusBadGateway, "the LFS server gave a malformed link")
	}
	request.ContentLength = max(request.ContentLength, length)
	switch method {
	case http.MethodPost:
		request.Header.Set("Accept", lfsMediaType)
		request.Header.Set("Content-Type", lfsMediaType)
	case http.MethodPut:
		request.Header.Set("Content-Type", "application/octet-stream")
	}
	for name, value := range a.Header {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	client := http.Client{Transport: t.lender.secret.Transport(), CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if !sameOrigin(next.URL, request.URL) {
			next.Header = http.Header{}
		}
		if len(earlier) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// The link may be signed.
		return nil, fmt.Errorf("reaching %s: %w", request.URL.Host, failure.Err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, complaint(t, response)
	}
	return response, nil
}

// ticket is one request that the agent may have the Proxy make. It is
// sealed, so the agent can neither read nor change it, and the Proxy keeps nothing.
type ticket struct {
	Method  string
	Action  lfsAction
	Object  lfsObject
	Address remote.Address
	// Lender is an index into the Proxy's repositories.
	Lender int
}

type tickets struct{ cipher cipher.AEAD }

func newTickets() tickets {
	key := make([]byte, 32)
	// None of these fails for a key of this size.
	_, _ = rand.Read(key)
	block, _ := aes.NewCipher(key)
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return tickets{sealer}
}

func (ts tickets) seal(t ticket) string {
	return base64.RawURLEncoding.EncodeToString(ts.cipher.Seal(nil, nil, []byte(plaintext.JSON(t)), nil))
}

func (ts tickets) open(sealed string) (t ticket, ok bool) {
	data, err := base64.RawURLEncoding.DecodeString(sealed)
	if err == nil {
		data, err = ts.cipher.Open(nil, nil, data, nil)
	}
	if err == nil {
		err = json.Unmarshal(data, &t)
	}
	return t, err == nil
}
