package viewer_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/access"
	"agentrun.dev/agentrun/internal/manager/live"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/manager/viewerapi"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cluster is the real viewer services with one run, and as much of an API server as a client needs.
// The client's token comes from an exec plugin.
type cluster struct {
	t          testing.TB
	run        *v1.AgentRun
	store      *store.Store
	server     *httptest.Server
	client     *viewer.Client
	credential string
	token      atomic.Value
	signIns    sync.Map
	received   atomic.Int64
}

func newCluster(t testing.TB) *cluster {
	bucket, err := store.OpenBucket(t.Context(), "file://"+t.TempDir())
	must(t, err)
	c := &cluster{
		t: t, run: &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a", UID: "uid"}},
		store: store.New(bucket, "cluster", store.Limits{Transcript: 1 << 30, TreeFiles: 1 << 30}), credential: filepath.Join(t.TempDir(), "credential"),
	}
	c.rotate("first")
	mux, options := http.NewServeMux(), viewerapi.Options{Gate: c, Runs: c, Store: c.store, Hub: &live.Hub{}}
	mux.Handle(viewerapi.Handler(options))
	mux.Handle(viewerapi.SnapshotHandler(options))
	c.server = httptest.NewUnstartedServer(mux)
	c.server.EnableHTTP2 = true
	c.server.StartTLS()
	t.Cleanup(c.server.Close)
	ca, err := cert.EncodeCertificates(c.server.Certificate())
	must(t, err)
	answer := func(path string, body func(*http.Request) runtime.Object) {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != c.token.Load() {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(body(r))
		})
	}
	answer("/api/", func(*http.Request) runtime.Object {
		return &corev1.ConfigMap{Data: map[string]string{viewerenv.CAKey: string(ca), viewerenv.ServerNameKey: "example.com"}}
	})
	answer("/apis/authentication.k8s.io/", func(*http.Request) runtime.Object { return &authenticationv1.SelfSubjectReview{} })
	answer("/apis/agentrun.dev/", func(r *http.Request) runtime.Object {
		var signIn v1.AgentSignIn
		must(t, json.NewDecoder(r.Body).Decode(&signIn))
		c.signIns.Store(signIn.Name, true)
		return &signIn
	})
	c.client, err = viewer.New(t.Context(), &rest.Config{
		Host: c.server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: ca},
		ExecProvider: &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode, Command: "cat", Args: []string{c.credential}},
	}, viewer.Options{Address: c.server.URL, PackCache: filepath.Join(t.TempDir(), "packs")})
	must(t, err)
	return c
}

func (c *cluster) rotate(token string) {
	c.token.Store("Bearer " + token)
	must(c.t, os.WriteFile(c.credential, fmt.Appendf(nil, `{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}`, token), 0o600))
}

func (c *cluster) Admit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			c.t.Error("the gateway got the cluster's credential")
		}
		if _, ok := c.signIns.Load(viewerenv.SignInName(r.Header.Get(viewerenv.SignInHeader))); ok {
			next.ServeHTTP(counted{w, &c.received}, r)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
}

type counted struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

func (w counted) Write(p []byte) (int, error) {
	w.bytes.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func (w counted) Flush() { w.ResponseWriter.(http.Flusher).Flush() }

func (*cluster) Authorize(context.Context, access.Right) error { return nil }

func (c *cluster) Lookup(context.Context, types.NamespacedName) (*v1.AgentRun, error) {
	return c.run, nil
}

func (*cluster) Watch(types.NamespacedName) (<-chan struct{}, func()) { return nil, func() {} }

func (c *cluster) append(number int64, segment string) {
	parsed := &pb.Segment{}
	must(c.t, prototext.Unmarshal([]byte(segment), parsed))
	encoded, err := proto.Marshal(parsed)
	must(c.t, errors.Join(err, c.store.AppendSegment(c.t.Context(), store.OwnerOf(c.run), number, encoded)))
}

func (c *cluster) checkpoint(packs ...string) {
	put := func(content []byte) string {
		id, err := c.store.PutBlob(c.t.Context(), store.OwnerOf(c.run), bytes.NewReader(content))
		must(c.t, err)
		return id
	}
	manifest := &pb.CheckpointManifest{}
	for _, pack := range packs {
		manifest.Packs = append(manifest.Packs, &pb.CheckpointManifest_Pack{Blob: put([]byte(pack)), Size: int64(len(pack))})
	}
	encoded, err := proto.Marshal(manifest)
	must(c.t, err)
	c.run.Status.Ledger.Checkpoint = put(encoded)
}

func TestADownloadBringsOnlyThePacksThatAreNew(t *testing.T) {
	c, large := newCluster(t), strings.Repeat("x", 1<<20)
	cached := func(edit func(file string) error) func() {
		return func() {
			files, err := filepath.Glob(filepath.Join(c.client.PackCache, "*"))
			for _, file := range files {
				if info, _ := os.Stat(file); info.Size() == int64(len(large)) {
					err = errors.Join(err, edit(file))
				}
			}
			must(t, err)
		}
	}
	for _, step := range []struct {
		rule      string
		before    func()
		want, err string
		mebibytes int64
	}{
		{"the first brings all", func() { c.checkpoint(large) }, large, "", 1},
		{"the next brings what was added", func() { c.checkpoint("a", large, "b") }, "a" + large + "b", "", 0},
		{"a damaged pack is not used", cached(func(file string) error { return os.Truncate(file, 9) }), "a", "was damaged: try again", 0},
		{"and is fetched again", func() {}, "a" + large + "b", "", 1},
		{"a pack that was long unused is gone", cached(func(file string) error { return os.Chtimes(file, time.Time{}, time.Now().AddDate(0, 0, -8)) }), "a" + large + "b", "", 1},
		{"a cache that cannot be written is done without", func() { c.client.PackCache = filepath.Join(c.credential, "x") }, "a" + large + "b", "", 1},
	} {
		step.before()
		c.received.Store(0)
		var got strings.Builder
		err := c.client.Download(t.Context(), viewer.Reference(c.run), func(_ *pb.DownloadResponse_Header, packs io.Reader) error {
			_, err := io.Copy(&got, packs)
			return err
		})
		if got.String() != step.want || (err == nil) != (step.err == "") || !strings.Contains(fmt.Sprint(err), step.err) || c.received.Load()>>20 != step.mebibytes {
			t.Errorf("%s: read %d bytes of which %d were sent, and %v", step.rule, got.Len(), c.received.Load(), err)
		}
	}
}

func TestAnOutlineHasKindsAndCausesButNoText(t *testing.T) {
	c, got, want := newCluster(t), &pb.Segment{}, &pb.Segment{}
	c.append(1, `entries {time {seconds: 1} input {kind: KIND_LIFECYCLE from: "b" phase: "Error" text: "x"}} entries {model_response {blocks {opaque: "x"}}}
		entries {tool_result {wait_for_events {}}} entries {tool_result {output {text: "x"}}} entries {turn_ended {finished {success: true summary: "x"}}} entries {}`)
	must(t, prototext.Unmarshal([]byte(`entries {time {seconds: 1} input {kind: KIND_LIFECYCLE from: "b" phase: "Error"}} entries {model_response {}}
		entries {tool_result {wait_for_events {}}} entries {tool_result {output {}}} entries {turn_ended {finished {success: true}}} entries {}`), want))
	must(t, c.client.Transcript(t.Context(), &pb.ViewTranscriptRequest{Run: viewer.Reference(c.run), Outline: true}, viewer.Receiver{
		Entries: func(batch *pb.ViewTranscriptResponse) error { got.Entries = batch.GetEntries(); return nil },
	}))
	if !proto.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestAFollowerOutlastsItsTokenAndItsSignIn(t *testing.T) {
	c, caughtUp := newCluster(t), errors.New("caught up")
	request := &pb.ViewTranscriptRequest{Run: viewer.Reference(c.run), Follow: pb.ViewTranscriptRequest_FOLLOW_FOREVER}
	batches := 0
	err := c.client.Transcript(t.Context(), request, viewer.Receiver{Entries: func(*pb.ViewTranscriptResponse) error {
		if batches++; batches > 1 {
			return caughtUp
		}
		c.rotate("second")
		c.signIns.Clear()
		c.server.CloseClientConnections()
		return nil
	}})
	if !errors.Is(err, caughtUp) {
		t.Error(err)
	}
}

// BenchmarkTranscript reads 100,000 entries of 1 KiB, ten to a segment.
func BenchmarkTranscript(b *testing.B) {
	c := newCluster(b)
	source, err := os.ReadFile("viewer_test.go")
	must(b, err)
	for number := range 10_000 {
		var segment strings.Builder
		for i := range 10 {
			fmt.Fprintf(&segment, "entries {tool_result {output {text: %q}}}", source[(number+i*800)%(len(source)-1024):][:1024])
		}
		c.append(int64(number)+1, segment.String())
	}
	for name, request := range map[string]*pb.ViewTranscriptRequest{"all": {}, "tail": {Tail: new(int64(200))}, "timeline": {Tail: new(int64(2000)), Outline: true}} {
		b.Run(name, func(b *testing.B) {
			request.Run = viewer.Reference(c.run)
			for b.Loop() {
				c.received.Store(0)
				must(b, c.client.Transcript(b.Context(), request, viewer.Receiver{Entries: func(*pb.ViewTranscriptResponse) error { return nil }}))
			}
			b.ReportMetric(float64(c.received.Load()), "sent-B/op")
		})
	}
}
