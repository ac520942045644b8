package gitproxy

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"agentrun.dev/agentrun/internal/forge/credential"
	"agentrun.dev/agentrun/internal/protocol/pktline"
	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/internal/workspace/gitssh"
	"agentrun.dev/agentrun/internal/workspace/remote"
)

const (
	uploadArchive   = "git-upload-archive"
	lfsAuthenticate = "git-lfs-authenticate"
)

var protocolVersion = regexp.MustCompile(`^version=[0-9]$`)

// serveSSH is the other end of gitssh.Relay.
func (p *Proxy) serveSSH(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	asked := gitssh.Request{Host: query.Get("host"), Port: query.Get("port"), Command: query.Get("command")}
	service, _, _ := strings.Cut(asked.Command, " ")
	path := asked.RepositoryPath()
	address := remote.NewAddress("ssh", asked.Host, asked.Port, path)
	if len(filter(p.repositories, func(r *repository) bool { return r.Address.SharesHost(address) && r.canLogIn(address) })) == 0 {
		return errNotServed
	}
	// That leaves out git-lfs-transfer, in whose place git-lfs uses git-lfs-authenticate.
	if service != uploadPack && service != uploadArchive && service != receivePack && service != lfsAuthenticate {
		return errNotGit
	}
	t, err := p.resolve(r.Context(), address, path)
	if err != nil {
		return err
	}
	if service == receivePack && len(t.own) == 0 {
		return errReadOnly(t)
	}
	conn, buffers, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\n\r\n")
	// The server's own reader would end the request's context when git closes its half.
	buffered, _ := buffers.Peek(buffers.Reader.Buffered())
	input := bufio.NewReader(io.MultiReader(bytes.NewReader(buffered), conn))
	mux := pktline.NewMux(conn)
	streams := gitssh.Streams{In: input, Out: mux.Band(pktline.Data), Err: mux.Band(pktline.Progress)}
	if err := p.runService(r.Context(), t, service, protocolVersion.FindString(query.Get("protocol")), streams); err != nil {
		_, _ = io.WriteString(mux.Band(pktline.Fatal), p.options.Masker.Mask(err.Error()))
	}
	_, _ = io.WriteString(conn, pktline.Flush)
	return nil
}

func (p *Proxy) runService(ctx context.Context, t target, service, version string, streams gitssh.Streams) error {
	switch service {
	case lfsAuthenticate:
		// The host's answer would be a credential, so git-lfs is sent to the Proxy instead.
		href := url.URL{Scheme: "http", Host: p.config.GetAddress(), Path: pathOf(t.address) + "/" + t.path + infoLFS}
		return json.NewEncoder(streams.Out).Encode(lfsAction{Href: href.String()})
	case receivePack:
		checked, host := io.Pipe()
		defer checked.Close()
		go func(git gitssh.Streams) { host.CloseWithError(p.passPush(ctx, t, git, host)) }(streams)
		streams.In = checked
	}
	return p.runSSH(ctx, t, service+" "+process.ShellQuote(t.path), version, streams)
}

// passPush copies a push from git to the host, if it is allowed.
func (p *Proxy) passPush(ctx context.Context, t target, git gitssh.Streams, host io.Writer) error {
	input := bufio.NewReader(git.In)
	allowed, report, err := p.checkPush(ctx, t, input)
	if allowed != nil {
		_, err = io.Copy(host, io.MultiReader(bytes.NewReader(allowed), input))
		return err
	}
	if err != nil {
		_, _ = fmt.Fprintln(git.Err, p.options.Masker.Mask(err.Error()))
	}
	_, _ = git.Out.Write(report)
	// To the host, this is a push of nothing.
	_, err = io.WriteString(host, pktline.Flush)
	return err
}

func (p *Proxy) runSSH(ctx context.Context, t target, command, version string, streams gitssh.Streams) error {
	request := gitssh.Request{User: "git", Host: t.address.Host, Port: t.address.Port, Command: command}
	// The agent does not pick the user, since the key may open other accounts.
	if t.lender.Address.IsSSH() {
		request.User = cmp.Or(t.lender.Given.User.Username(), request.User)
	}
	proxy, err := p.options.EgressProxy(&http.Request{URL: &url.URL{Scheme: "https", Host: net.JoinHostPort(request.Host, request.Port)}})
	if err != nil {
		return err
	}
	t.lender.secret.Mask()
	return request.Run(ctx, gitssh.Options{
		PrivateKey: t.lender.secret.Value(credential.KeySSHPrivateKey), KnownHosts: t.lender.secret.Value(credential.KeyKnownHosts),
		Proxy: proxy, GitProtocol: version,
	}, streams)
}

// authenticateLFS asks the host, over SSH, where its LFS server is and how to log in.
func (p *Proxy) authenticateLFS(ctx context.Context, t target, operation string) (endpoint lfsAction, err error) {
	output, complaints := process.NewBuffer(maxHeaderBytes, 0), process.NewBuffer(0, maxComplaintBytes)
	command := fmt.Sprintf("%s %s %s", lfsAuthenticate, process.ShellQuote(t.path), operation)
	if err := p.runSSH(ctx, t, command, "", gitssh.Streams{In: strings.NewReader(""), Out: output, Err: complaints}); err != nil {
		return endpoint, fmt.Errorf("%s: %w: %s", lfsAuthenticate, err, complaints)
	}
	if json.Unmarshal([]byte(output.String()), &endpoint) != nil || endpoint.Href == "" {
		return endpoint, fmt.Errorf("%s did not name an LFS server", lfsAuthenticate)
	}
	return endpoint, nil
}
