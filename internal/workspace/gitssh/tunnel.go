package gitssh

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

// connect reaches address through an HTTP proxy, if there is one. Many proxies
// allow only port 443 in networks that let SSH out directly, so that is tried next.
func connect(ctx context.Context, address string, proxy *url.URL) (net.Conn, error) {
	var proxyErr error
	if proxy != nil {
		conn, err := tunnel(ctx, address, proxy)
		if err == nil {
			return conn, nil
		}
		proxyErr = fmt.Errorf("through the proxy %s: %w", proxy.Host, err)
	}
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, errors.Join(proxyErr, err)
	}
	return conn, nil
}

func tunnel(ctx context.Context, address string, proxy *url.URL) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: connectTimeout}
	dial, port := dialer.DialContext, "80"
	if proxy.Scheme == "https" {
		dial, port = (&tls.Dialer{NetDialer: dialer}).DialContext, "443"
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), port)))
	if err != nil {
		return nil, err
	}
	// The host may speak first, so the reader can hold the start of its greeting.
	received := bufio.NewReader(conn)
	err = errors.Join(conn.SetDeadline(time.Now().Add(connectTimeout)), askForTunnel(conn, received, address, proxy.User), conn.SetDeadline(time.Time{}))
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return bufferedConn{conn, received}, nil
}

func askForTunnel(conn io.Writer, received *bufio.Reader, address string, user *url.Userinfo) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(received, request) //nolint:bodyclose // The body is the tunnel.
	if err == nil && response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return err
}

type bufferedConn struct {
	net.Conn
	received io.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.received.Read(p) }
