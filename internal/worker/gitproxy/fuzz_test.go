package gitproxy

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"agentrun.dev/agentrun/internal/protocol/pktline"
	"agentrun.dev/agentrun/internal/workspace/remote"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

var zeros, ones = strings.Repeat("0", 40), strings.Repeat("1", 40)

func packets(lines ...string) (data []byte) {
	for _, line := range lines {
		data = pktline.Append(data, line)
	}
	return append(data, pktline.Flush...)
}

// FuzzTheHostGetsOnlyWhatTheRunMayAsk judges by what arrives at a host, whatever the agent sends.
func FuzzTheHostGetsOnlyWhatTheRunMayAsk(f *testing.F) {
	own, main := zeros+" "+ones+" refs/heads/agentrun/fix", zeros+" "+ones+" refs/heads/main"
	for _, body := range [][]byte{
		packets(own + "\x00 report-status side-band-64k"), packets("shallow "+ones+"\n", own+"\n"), packets(own, main), packets(own + "\n" + main),
		packets(own + "/../../main"), packets(own+"\x00", own+"\x00push-options"), packets("push-cert\x00", main), []byte("0001"), []byte("+004"),
	} {
		f.Add("POST", "/team/app.git/git-receive-pack", "", body)
	}
	f.Add("GET", "/lib/a.git/info/refs", "service=git-upload-pack", []byte{})
	f.Add("GET", "/lib/../api/info/refs", "service=git-receive-pack&x=y", []byte{})
	f.Add("POST", "/lib/a/info/lfs/objects/batch", "", []byte(`{"operation": "download", "Operation": "upload", "objects": []}`))

	faults := make(chan string, 1)
	allowed := regexp.MustCompile(`^(GET /(team/app\.git|lib/.+)/info/refs\?service=git-upload-pack|GET /team/app\.git/info/refs\?service=git-receive-pack|` +
		`POST /(team/app\.git|lib/.+)/(git-upload-pack|info/lfs/objects/batch)\?|POST /team/app\.git/git-receive-pack\?)$`)
	update := regexp.MustCompile(`^(shallow [0-9a-f]+|[0-9a-f]+ [0-9a-f]+ refs/heads/agentrun/fix(-child)?)\n?$`)
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		line := r.Method + " " + r.URL.Path + "?" + r.URL.RawQuery
		ok := allowed.MatchString(line) && path.Clean(r.URL.Path) == r.URL.Path
		for rest := bytes.NewReader(body); ok && strings.HasSuffix(line, "git-receive-pack?"); {
			packet, err := pktline.Read(rest)
			if packet == nil && err == nil {
				break
			}
			command, capabilities, _ := strings.Cut(string(packet), "\x00")
			ok = update.MatchString(command) && !strings.Contains(" "+capabilities, " push-options")
		}
		if strings.HasPrefix(line, "POST /lib/") && strings.HasSuffix(line, "batch?") {
			ok = ok && bytes.HasPrefix(body, []byte(`{"operation":"download"`))
		}
		if !ok && r.Header.Get("Authorization") != "" {
			faults <- line + "\n" + string(body)
		}
		// Every repository is public here, so that none starts a search for submodules.
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
	}))
	defer host.Close()
	proxy := startProxy(f, &pb.Repository{Url: host.URL + "/team/app.git", Fetch: []string{host.URL + "/lib/*"}}, map[string]string{"token": token})
	address, err := remote.ParseAddress(host.URL)
	must(f, err)

	f.Fuzz(func(t *testing.T, method, rest, query string, body []byte) {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", bytes.NewReader(body))
		request.Method, request.URL = method, &url.URL{Path: pathOf(address) + "/" + strings.TrimPrefix(rest, "/"), RawQuery: query}
		proxy.ServeHTTP(httptest.NewRecorder(), request)
		select {
		case fault := <-faults:
			t.Errorf("the host got, with the credential: %q", fault)
		default:
		}
	})
}

func FuzzAnyPackIsDescribedInPlainLines(f *testing.F) {
	f.Add([]byte("tree "+zeros+"\nparent "+ones+"\n\nsubject\x1b[2J\n"), []byte("\x05\x05\x90\x05\x02hi"), []byte{})
	f.Add([]byte("x"), []byte("\x01\x01\xff\xff\xff\xff\xff\xff\xff\xff"), []byte("\x70"+zeros))
	f.Fuzz(func(t *testing.T, commit, delta, rest []byte) {
		pack := bytes.NewBufferString("PACK\x00\x00\x00\x02\x00\x00\x00")
		pack.WriteByte(byte(2 + min(len(rest), 1)))
		add := func(data []byte, header ...byte) {
			pack.Write(header)
			deflate, _ := zlib.NewWriterLevel(pack, zlib.HuffmanOnly)
			_, _ = deflate.Write(data)
			must(t, deflate.Close())
		}
		add(commit, kindCommit<<4)
		add(delta, kindOffsetDelta<<4, byte(pack.Len()-12))
		pack.Write(rest)
		history, _ := readHistory(&commands{updates: []*pb.Push_Update{{New: ones}}}, bufio.NewReader(pack))
		for id := range history {
			text := history.describe("url", &pb.Push_Update{Name: "refs/heads/a", Old: zeros, New: id})
			if strings.ContainsFunc(strings.ReplaceAll(text, "\n  ", ""), func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Errorf("%q hides something", text)
			}
		}
	})
}
