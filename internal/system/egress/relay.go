package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"
)

// connectPatience is how long the proxy has to open a tunnel.
const connectPatience = time.Minute

// Relay returns a proxy that needs no password, and passes each request on to p with p's.
// It is for programs that must use p and not learn its password.
func (p Proxy) Relay() http.Handler {
	plain := FullDuplex(&httputil.ReverseProxy{
		// A request to a proxy names its whole URL already.
		Rewrite:   func(request *httputil.ProxyRequest) { request.Out.Header.Del("Max-Forwards") },
		Transport: &http.Transport{Proxy: http.ProxyURL(p.http), DisableCompression: true, IdleConnTimeout: time.Minute},
		ModifyResponse: func(response *http.Response) error {
			// Squid's error pages can quote the request's headers, and so the password.
			if response.Header.Get("X-Squid-Error") != "" {
				defer response.Body.Close()
				response.Header.Del("Content-Length")
				response.Body, response.ContentLength = http.NoBody, 0
			}
			return nil
		},
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodConnect:
			p.tunnel(w, r)
		case r.Method == http.MethodTrace || r.URL.Scheme != "http":
			// The answer to a TRACE is the request as the proxy got it.
			http.Error(w, "this proxy takes CONNECT, and requests for http:// URLs other than TRACE", http.StatusBadRequest)
		default:
			plain.ServeHTTP(w, r)
		}
	})
}

func (p Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	upstream, err := dial(r.Context(), p.https)
	if err != nil {
		http.Error(w, "the installation's proxy cannot be reached: "+err.Error(), http.StatusBadGateway)
		return
	}
	defer upstream.Close()
	fromUpstream := bufio.NewReader(upstream)
	if status := connect(upstream, fromUpstream, p.https.User, r.Host); status/100 != 2 {
		w.WriteHeader(status)
		return
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	// A tunnel ends when the far side hangs up, for whatever reason.
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	go func() {
		_, err := io.Copy(upstream, buffered.Reader)
		if half, ok := upstream.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			_ = upstream.Close()
		}
	}()
	_, _ = io.Copy(client, fromUpstream)
}

func dial(ctx context.Context, proxy *url.URL) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: connectPatience}
	// The scheme names the default port.
	address := net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), proxy.Scheme))
	if proxy.Scheme == "https" {
		return (&tls.Dialer{NetDialer: dialer}).DialContext(ctx, "tcp", address)
	}
	return dialer.DialContext(ctx, "tcp", address)
}

// connect asks for a tunnel, and returns only the status of the answer, whose page may quote the password.
func connect(proxy net.Conn, answers *bufio.Reader, user *url.Userinfo, host string) int {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: host}, Host: host, Header: http.Header{}}
	if password, _ := user.Password(); user != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if proxy.SetDeadline(time.Now().Add(connectPatience)) != nil || request.Write(proxy) != nil {
		return http.StatusBadGateway
	}
	response, err := http.ReadResponse(answers, request) //nolint:bodyclose // What follows the header is the tunnel.
	if err != nil || response.StatusCode < http.StatusOK || proxy.SetDeadline(time.Time{}) != nil {
		return http.StatusBadGateway
	}
	return response.StatusCode
}
