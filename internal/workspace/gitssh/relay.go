package gitssh

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"

	"agentrun.dev/agentrun/internal/protocol/pktline"
)

// RelayPath is where the worker's git proxy takes a Request. It answers 404 if it has no
// key for the host. Otherwise it switches protocols: the command's input goes up as it
// is, and its output comes down in git's bands, with a flush packet for success.
const RelayPath = "/ssh"

// Relay has the worker at address run what git asks of ssh. A host for which the worker
// has no key is left to the image's ssh.
func Relay(address string, args []string, streams Streams) error {
	request, err := ParseArgs(args)
	if err != nil {
		return err
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return fmt.Errorf("reaching the worker: %w", err)
	}
	defer conn.Close()
	query := url.Values{"host": {request.Host}, "port": {request.Port}, "command": {request.Command}, "protocol": {os.Getenv("GIT_PROTOCOL")}}
	if _, err := fmt.Fprintf(conn, "GET %s?%s HTTP/1.1\r\nHost: %s\r\n\r\n", RelayPath, query.Encode(), address); err != nil {
		return err
	}
	received := bufio.NewReaderSize(conn, 64<<10)
	response, err := http.ReadResponse(received, nil)
	if err != nil {
		return fmt.Errorf("reaching the worker: %w", err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusNotFound:
		return runSystemClient(args, streams)
	case http.StatusSwitchingProtocols:
		// The command's end must not wait for that of git's input.
		go func() {
			_, _ = io.Copy(conn, streams.In)
			_ = conn.(*net.TCPConn).CloseWrite()
		}()
		return copyBands(received, streams)
	default:
		reason, _ := io.ReadAll(response.Body)
		return errors.New(string(reason))
	}
}

func copyBands(received io.Reader, streams Streams) error {
	for {
		packet, err := pktline.Read(received)
		if err != nil || packet == nil {
			return err
		}
		switch pktline.Band(packet[0]) {
		case pktline.Data:
			_, err = streams.Out.Write(packet[1:])
		case pktline.Progress:
			_, err = streams.Err.Write(packet[1:])
		case pktline.Fatal:
			err = errors.New(string(packet[1:]))
		}
		if err != nil {
			return err
		}
	}
}
