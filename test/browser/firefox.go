package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gorilla/websocket"
)

// preferences keep Firefox from asking any name server, so it reaches only the tests' own addresses.
const preferences = `user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("browser.download.folderList", 2);
user_pref("browser.download.alwaysOpenPanel", false);
user_pref("browser.download.dir", %q);
`

// firefox speaks WebDriver BiDi, which Firefox serves itself.
type firefox struct {
	stop func()

	mu       sync.Mutex
	socket   *websocket.Conn
	lastID   int
	waiting  map[int]chan reply
	consoles map[string]func(string, bool)
}

// object is a command's parameters.
type object = map[string]any

// reply is the answer to a command, or an event.
type reply struct {
	ID             int
	Error, Message string
	Result         result
	Params         struct {
		Type, Text string
		Source     struct{ Context string }
	}
}

// result has the fields of all the answers that are read.
type result struct {
	UserContext, Context string
	Data                 []byte
	Result               struct{ Value json.RawMessage }
	ExceptionDetails     struct{ Text string }
	Nodes                []struct{ SharedID string }
}

// Firefox starts the one on PATH.
func Firefox(ctx context.Context) (Browser, error) {
	profile, err := os.MkdirTemp("", "firefox")
	if err != nil {
		return nil, err
	}
	process := exec.CommandContext(ctx, "firefox", "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0")
	process.Env = append(os.Environ(), "HOME="+profile)
	log, err := process.StderrPipe()
	if err = errors.Join(err, os.WriteFile(filepath.Join(profile, "user.js"), fmt.Appendf(nil, preferences, profile), 0o600)); err == nil {
		err = process.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(profile))
	}
	f := &firefox{waiting: map[int]chan reply{}, consoles: map[string]func(string, bool){}}
	f.stop = func() { _, _, _ = process.Process.Kill(), process.Wait(), os.RemoveAll(profile) }
	if err := f.connect(ctx, log); err != nil {
		f.stop()
		return nil, fmt.Errorf("starting Firefox: %w", err)
	}
	return f, nil
}

func (f *firefox) connect(ctx context.Context, log io.Reader) error {
	var address string
	for lines := bufio.NewScanner(log); address == "" && lines.Scan(); {
		_, address, _ = strings.Cut(lines.Text(), "WebDriver BiDi listening on ")
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	socket, response, err := (&websocket.Dialer{}).DialContext(ctx, address+"/session", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	f.socket = socket
	go f.read()
	if _, err := f.call(ctx, "session.new", object{"capabilities": object{}}); err != nil {
		return err
	}
	_, err = f.call(ctx, "session.subscribe", object{"events": []string{"log.entryAdded"}})
	return err
}

func (f *firefox) read() {
	for {
		var r reply
		if f.socket.ReadJSON(&r) != nil {
			return
		}
		f.mu.Lock()
		if answered := f.waiting[r.ID]; answered != nil {
			answered <- r
			delete(f.waiting, r.ID)
		} else if console := f.consoles[r.Params.Source.Context]; console != nil {
			console(r.Params.Text, r.Params.Type == "javascript")
		}
		f.mu.Unlock()
	}
}

func (f *firefox) call(ctx context.Context, method string, params object) (result, error) {
	answered := make(chan reply, 1)
	f.mu.Lock()
	f.lastID++
	f.waiting[f.lastID] = answered
	err := f.socket.WriteJSON(object{"id": f.lastID, "method": method, "params": params})
	f.mu.Unlock()
	if err != nil {
		return result{}, err
	}
	select {
	case r := <-answered:
		if r.Error != "" || r.Result.ExceptionDetails.Text != "" {
			return result{}, fmt.Errorf("%s: %s %s%s", method, r.Error, r.Message, r.Result.ExceptionDetails.Text)
		}
		return r.Result, nil
	case <-ctx.Done():
		return result{}, fmt.Errorf("%s: %w", method, ctx.Err())
	}
}

func (f *firefox) Close() { f.stop() }
