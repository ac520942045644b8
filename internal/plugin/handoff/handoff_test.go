package handoff_test

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/access"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/manager/viewerapi"
	"agentrun.dev/agentrun/internal/plugin/handoff"
	"agentrun.dev/agentrun/internal/plugin/handoff/conversation"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	"agentrun.dev/agentrun/internal/workspace/snapshot"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const password = "made-up-password-1"

type openGate struct{}

func (openGate) Admit(next http.Handler) http.Handler          { return next }
func (openGate) Authorize(context.Context, access.Right) error { return nil }

// attempt is a handoff of a checkout with a 4 MiB file, to a real upload service.
type attempt struct {
	request handoff.Request
	to      handoff.Destination
	store   *store.Store
	server  *httptest.Server
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newAttempt(t *testing.T, maxUploadBytes int64) *attempt {
	dir, scheme := t.TempDir(), runtime.NewScheme()
	t.Setenv("HOME", dir)
	large, err := io.ReadAll(io.LimitReader(rand.Reader, 4<<20))
	must(t, errors.Join(err, v1.AddToScheme(scheme), exec.Command("git", "init", "-q", dir).Run(),
		os.WriteFile(filepath.Join(dir, "large"), large, 0o600), os.WriteFile(filepath.Join(dir, ".env"), []byte("PASSWORD="+password), 0o600)))
	bucket, err := store.OpenBucket(t.Context(), "file://"+t.TempDir())
	must(t, err)

	a := &attempt{store: store.New(bucket, "cluster", store.Limits{Transcript: 1 << 30, TreeFiles: 1 << 30})}
	_, handler := viewerapi.SnapshotHandler(viewerapi.Options{Gate: openGate{}, Store: a.store, MaxUploadBytes: maxUploadBytes})
	a.server = httptest.NewUnstartedServer(handler)
	a.server.EnableHTTP2 = true
	a.server.StartTLS()
	t.Cleanup(a.server.Close)
	transport := a.server.Client().Transport.(*http.Transport)
	transport.TLSClientConfig.ServerName = "example.com"
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", a.server.Listener.Addr().String())
	}

	a.to = handoff.Destination{
		Cluster: fake.NewClientBuilder().WithScheme(scheme).Build(),
		Gateway: func(context.Context) (*viewer.Client, error) { return &viewer.Client{Client: a.server.Client()}, nil },
		Planned: func(handoff.Plan) {}, Progress: func(int64, int64) {},
	}
	a.request = handoff.Request{
		Files: snapshot.Options{Dir: dir}, Run: &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a"}},
		Conversation: &conversation.Conversation{
			Session: &pb.AgentSession{Id: "s"}, SessionFile: []byte(`{"text":"` + strings.Replace(password, "-", `\u002d`, 1) + `"}` + "\n{}\n"),
			Entries: []*pb.Entry{
				{Kind: &pb.Entry_Input{Input: &pb.Input{Number: 1, Text: "Use " + password}}},
				{Kind: &pb.Entry_ModelResponse{ModelResponse: &pb.ModelResponse{Blocks: []*pb.ModelResponse_Block{
					{Kind: &pb.ModelResponse_Block_Opaque{Opaque: []byte("It is " + password)}},
				}}}},
			},
		},
	}
	return a
}

func TestNoValueOfACredentialThatWasLeftOutIsUploaded(t *testing.T) {
	for name, prepare := range map[string]func(*handoff.Request) error{
		"with the files":    func(*handoff.Request) error { return nil },
		"without the files": func(r *handoff.Request) error { r.NoFiles = true; return nil },
		"without a checkout": func(r *handoff.Request) error {
			r.NoFiles = true
			return os.RemoveAll(filepath.Join(r.Files.Dir, ".git"))
		},
		"a token that is in no file": func(r *handoff.Request) error {
			r.Conversation.Entries[0].GetInput().Text = "Use ghp_" + strings.Repeat("x", 36)
			r.Conversation.SessionFile = []byte(`{"text":"glpat-` + strings.Repeat("y", 20) + `"}` + "\n{}\n")
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAttempt(t, 8<<20)
			must(t, prepare(&a.request))
			a.uploadsOnlyMasks(t)
		})
	}
}

func (a *attempt) uploadsOnlyMasks(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	a.to.Created = func(*v1.AgentRun) { leave() }
	if err := handoff.Start(ctx, a.request, a.to); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	upload := store.Owner{Namespace: "ns", UID: types.UID(a.request.Run.Spec.Handoff.Upload)}
	handed, err := a.store.Upload(t.Context(), upload, time.Now())
	must(t, err)
	var stored strings.Builder
	must(t, a.store.CopyBlob(t.Context(), upload, handed.GetAgentSession().GetFileBlob(), &stored))
	for segment, err := range a.store.Segments(t.Context(), upload, 0, 1) {
		must(t, err)
		for _, entry := range segment.GetEntries() {
			stored.WriteString(entry.GetInput().GetText())
			for _, block := range entry.GetModelResponse().GetBlocks() {
				stored.Write(block.GetOpaque())
			}
		}
	}
	if want := "{\"text\":\"[masked secret]\"}\n{}\nUse [masked secret]"; stored.String() != want {
		t.Errorf("got %q, want %q", stored.String(), want)
	}
}

func TestAnUploadThatFailsLeavesNeitherARunNorData(t *testing.T) {
	for _, tt := range []struct {
		rule     string
		maxBytes int64
		drop     bool
		want     string
	}{
		{"too large a snapshot is refused with its largest files", 1 << 20, false, `max-upload-size of 1Mi. Push your commits, or have git ignore what is not needed. The largest changed files: ["large"]`},
		{"a dropped connection is reported", 8 << 20, true, "the upload failed, and no run was created"},
	} {
		t.Run(tt.rule, func(t *testing.T) {
			a := newAttempt(t, tt.maxBytes)
			a.to.Progress = func(sent, total int64) {
				if tt.drop && sent > total*3/4 {
					a.server.CloseClientConnections()
				}
			}
			if err := handoff.Start(t.Context(), a.request, a.to); err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("got the error %v", err)
			}
			var runs v1.AgentRunList
			must(t, a.to.Cluster.List(t.Context(), &runs))
			for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
				owners, _ := a.store.Owners(t.Context(), "ns")
				if len(runs.Items)+len(owners) == 0 {
					return
				} else if time.Now().After(deadline) {
					t.Fatalf("there are %d runs, and data of %v", len(runs.Items), owners)
				}
			}
		})
	}
}
