// Package gitssh is as much of an SSH client as git needs. The worker, which has
// the key, makes the connection, and the agent's git reaches it through Relay.
//
// OpenSSH would do, but many images lack it, it refuses a user who is not in
// /etc/passwd, and it rejects keys as editors and Secret volumes leave them.
package gitssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

const connectTimeout = 30 * time.Second

// Streams connects the remote command to git.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Options say how to connect.
type Options struct {
	// These are the texts of a private key and of a known_hosts file.
	PrivateKey, KnownHosts string
	// Proxy is an HTTP proxy, or nil.
	Proxy *url.URL
	// GitProtocol is git's GIT_PROTOCOL, or empty.
	GitProtocol string
}

// Run runs the request's command on its host. Its errors use OpenSSH's words,
// which are the ones that people and models know.
func (r Request) Run(ctx context.Context, options Options, streams Streams) error {
	client, err := r.dial(ctx, options)
	if err != nil {
		return err
	}
	defer client.Close()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	session, err := client.NewSession()
	if err != nil {
		return err
	}
	if options.GitProtocol != "" {
		// A server that refuses it speaks the older protocol.
		_ = session.Setenv("GIT_PROTOCOL", options.GitProtocol)
	}
	input, err := session.StdinPipe()
	if err != nil {
		return err
	}
	// The command's end must not wait for that of git's input.
	go func() {
		_, _ = io.Copy(input, streams.In)
		_ = input.Close()
	}()
	// Once git is gone, the host would wait for ever to be read.
	session.Stdout, session.Stderr = closeOnError{streams.Out, client}, streams.Err
	return session.Run(r.Command)
}

type closeOnError struct {
	writer io.Writer
	closer io.Closer
}

func (c closeOnError) Write(data []byte) (int, error) {
	n, err := c.writer.Write(data)
	if err != nil {
		_ = c.closer.Close()
	}
	return n, err
}

func (r Request) dial(ctx context.Context, options Options) (*ssh.Client, error) {
	signer, err := ssh.ParsePrivateKey([]byte(options.PrivateKey + "\n"))
	if err != nil {
		return nil, fmt.Errorf("permission denied (publickey): ssh-privatekey must be a private key without a passphrase: %w", err)
	}
	address := net.JoinHostPort(r.Host, r.Port)
	config := &ssh.ClientConfig{User: r.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}}
	if err := checkHostKeys(config, options.KnownHosts, address); err != nil {
		return nil, err
	}
	conn, err := connect(ctx, address, options.Proxy)
	if err != nil {
		return nil, fmt.Errorf("connect to host %s port %s: %w", r.Host, r.Port, err)
	}
	giveUp := time.AfterFunc(connectTimeout, func() { _ = conn.Close() })
	secure, channels, requests, err := ssh.NewClientConn(conn, address, config)
	switch inTime := giveUp.Stop(); {
	case !inTime:
		return nil, fmt.Errorf("connect to host %s port %s: the handshake timed out", r.Host, r.Port)
	case err != nil && strings.Contains(err.Error(), "unable to authenticate"):
		return nil, fmt.Errorf("%s@%s: permission denied (publickey)", r.User, r.Host)
	case err != nil:
		return nil, err
	}
	return ssh.NewClient(secure, channels, requests), nil
}

// runSystemClient leaves a host that no Secret has a key for to the image's ssh,
// with the agent's own keys and known hosts.
func runSystemClient(args []string, streams Streams) error {
	// Of two values for an option, ssh takes the first.
	cmd := exec.Command("ssh", append([]string{"-oStrictHostKeyChecking=yes", "-oBatchMode=yes"}, args...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.In, streams.Out, streams.Err
	err := cmd.Run()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("permission denied (publickey): no repository's Secret has an ssh-privatekey for this host")
	}
	return err
}
