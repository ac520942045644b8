package gitproxy

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"agentrun.dev/agentrun/internal/forge/credential"
	"agentrun.dev/agentrun/internal/workspace/remote"
)

// Git's services, and the ends of its URLs.
const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
	infoRefs    = "/info/refs"
	infoLFS     = "/info/lfs"
)

const (
	maxRedirects = 5
	// maxComplaintBytes is how much is passed on of a host's words for a failure.
	maxComplaintBytes = 2 << 10
)

// gitHeaders are the only ones of a request that are passed on.
var gitHeaders = []string{"Git-Protocol", "User-Agent", "Content-Encoding"}

var errNotGit = refuse(http.StatusForbidden, "the run's credential serves git and LFS, and nothing else of this host")

func (p *Proxy) serveRepository(w http.ResponseWriter, r *http.Request) error {
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	hostPort, path, _ := strings.Cut(rest, "/")
	if strings.Contains(path, infoLFS+"/locks") {
		return refuse(http.StatusNotImplemented, "LFS locks are not served")
	}
	path, route := cutRoute(path)
	host := url.URL{Host: hostPort}
	address := remote.NewAddress(scheme, host.Hostname(), host.Port(), path)
	service, wantMethod := strings.TrimPrefix(route, "/"), http.MethodPost
	if route == infoRefs {
		service, wantMethod = r.URL.Query().Get("service"), http.MethodGet
	}
	isGit := address.IsHTTP() && (service == uploadPack || service == receivePack)
	if r.Method != wantMethod || !isGit && route != infoLFS+batchPath {
		return errNotGit
	}
	if address.IsHTTP() {
		path = "/" + path
	}
	t, err := p.resolve(r.Context(), address, path)
	switch {
	case err != nil:
		return err
	case !isGit:
		return p.serveLFSBatch(w, r, t)
	case service == receivePack && len(t.own) == 0:
		return errReadOnly(t)
	case route == infoRefs:
		return p.relay(w, r, t, route+"?service="+service, nil)
	case service == uploadPack:
		return p.relay(w, r, t, route, r.Body)
	default:
		return p.serveReceivePack(w, r, t)
	}
}

// cutRoute splits a URL's path into the repository's, and an end that git or LFS adds.
func cutRoute(whole string) (path, route string) {
	for _, route := range []string{infoRefs, "/" + uploadPack, "/" + receivePack, infoLFS + batchPath} {
		if path, found := strings.CutSuffix(whole, route); found {
			return path, route
		}
	}
	return whole, ""
}

func (p *Proxy) serveReceivePack(w http.ResponseWriter, r *http.Request, t target) error {
	// The host would read other commands in it than those that are checked here.
	if r.Header.Get("Content-Encoding") != "" {
		return refuse(http.StatusUnsupportedMediaType, "a push must not be compressed twice")
	}
	body := bufio.NewReader(r.Body)
	allowed, report, err := p.checkPush(r.Context(), t, body)
	switch {
	case err != nil:
		return err
	case allowed != nil:
		return p.relay(w, r, t, "/"+receivePack, io.MultiReader(bytes.NewReader(allowed), body))
	}
	w.Header().Set("Content-Type", "application/x-"+receivePack+"-result")
	_, _ = w.Write(report)
	return nil
}

// relay makes one request of git's protocol, which is a POST if it has a body, and passes the answer on.
func (p *Proxy) relay(w http.ResponseWriter, r *http.Request, t target, route string, body io.Reader) error {
	request, err := p.newRequest(r.Context(), t, route, body)
	if err != nil {
		return err
	}
	for _, name := range gitHeaders {
		if value := r.Header.Get(name); value != "" {
			request.Header.Set(name, value)
		}
	}
	if body != nil {
		request.ContentLength = r.ContentLength
		request.Header.Set("Content-Type", "application/x-"+route[1:]+"-request")
		request.Header.Set("Accept", "application/x-"+route[1:]+"-result")
		// A host may report progress while the body is still being read.
		_ = http.NewResponseController(w).EnableFullDuplex()
	}
	response, err := p.askGit(t, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	stream(w, response)
	return nil
}

func (p *Proxy) newRequest(ctx context.Context, t target, route string, body io.Reader) (*http.Request, error) {
	path, method := strings.TrimSuffix(t.path, "/"), http.MethodGet
	if body != nil {
		method = http.MethodPost
		if moved, found := p.moved.Load(t.address); found {
			path = moved.(string)
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, t.address.Origin()+(&url.URL{Path: path}).EscapedPath()+route, body)
	if err != nil {
		return nil, err
	}
	return request, t.authorize(request)
}

func (t target) authorize(request *http.Request) error {
	if t.anonymous {
		return nil
	}
	authorization, err := t.lender.secret.GitAuthorization(request.Context())
	if errors.Is(err, credential.ErrRefused) {
		return refuse(http.StatusForbidden, "%v", err)
	}
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	return err
}

// askGit returns only a response in git's protocol. It follows a renamed repository within its host.
func (p *Proxy) askGit(t target, request *http.Request) (*http.Response, error) {
	client := http.Client{Transport: t.lender.secret.Transport(), CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) > maxRedirects || request.Method != http.MethodGet || !sameOrigin(next.URL, request.URL) || !strings.HasSuffix(next.URL.Path, infoRefs) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-git-") {
		defer response.Body.Close()
		return nil, complaint(t, response)
	}
	if request.Method == http.MethodGet && response.Request.URL.Path != request.URL.Path {
		p.moved.Store(t.address, strings.TrimSuffix(response.Request.URL.Path, infoRefs))
	} else if request.Method == http.MethodGet {
		p.moved.Delete(t.address)
	}
	return response, nil
}

func sameOrigin(a, b *url.URL) bool {
	return remote.NewAddress(a.Scheme, a.Hostname(), a.Port(), "") == remote.NewAddress(b.Scheme, b.Hostname(), b.Port(), "")
}

// complaint says why a host did not serve a request.
func complaint(t target, response *http.Response) error {
	var words []byte
	if kind := response.Header.Get("Content-Type"); response.StatusCode >= http.StatusBadRequest && (strings.HasPrefix(kind, "text/plain") || strings.HasPrefix(kind, lfsMediaType)) {
		words, _ = io.ReadAll(io.LimitReader(response.Body, maxComplaintBytes))
	}
	text := strings.TrimSpace(fmt.Sprintf("%s answered %s\n%s", response.Request.URL.Host, response.Status, words))
	switch location, _ := response.Location(); {
	case response.StatusCode == http.StatusUnauthorized:
		// On 401 git would ask for a password.
		return refuse(http.StatusForbidden, "Authentication failed for %s: %s", t.address, text)
	case response.StatusCode >= http.StatusBadRequest:
		return refuse(response.StatusCode, "%s", text)
	case location != nil:
		return refuse(http.StatusNotFound, "%s leads to %s://%s%s, where the credential is not sent", t.address, location.Scheme, location.Host, location.Path)
	default:
		return refuse(http.StatusNotFound, "%s does not answer in git's smart protocol", t.address)
	}
}

// isPublic reports whether the host serves a repository to anyone.
func (p *Proxy) isPublic(ctx context.Context, t target) bool {
	if _, known := p.public.Load(t.address); known {
		return true
	}
	request, err := p.newRequest(ctx, t, infoRefs+"?service="+uploadPack, nil)
	if err != nil {
		return false
	}
	// This version's answer lists no refs.
	request.Header.Set("Git-Protocol", "version=2")
	response, err := p.askGit(t, request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	p.public.Store(t.address, true)
	return true
}

// stream passes a body on as it comes, so that git shows progress and sees the host's keep-alives.
func stream(w http.ResponseWriter, response *http.Response) {
	w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	if _, err := io.CopyBuffer(flusher{w}, response.Body, make([]byte, 128<<10)); err != nil {
		// Only a broken connection tells the client that the body is not whole.
		panic(http.ErrAbortHandler)
	}
}

type flusher struct{ w http.ResponseWriter }

func (f flusher) Write(data []byte) (int, error) {
	n, err := f.w.Write(data)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}
