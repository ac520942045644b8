package viewerapi_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/manager/access"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/manager/viewerapi"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
	"agentrun.dev/agentrun/test/expect"
)

const (
	maxUploadBytes = 4 << 20
	// unauthorizedBytes is the most that the gateway may read before it knows the caller's right.
	unauthorizedBytes = 128 << 10
)

var prompt = &pb.Segment{Entries: []*pb.Entry{{Kind: &pb.Entry_Input{Input: &pb.Input{Number: 1, Text: "Begin."}}}}}

// gateway serves uploads to a caller who has the right in the namespace "team".
type gateway struct {
	t      *testing.T
	store  *store.Store
	server *httptest.Server
	// read counts the bytes that it has taken from requests.
	read atomic.Int64
}

func newGateway(t *testing.T) *gateway {
	bucket, err := store.OpenBucket(t.Context(), "file://"+t.TempDir())
	expect.NoError(t, err)
	g := &gateway{t: t, store: store.New(bucket, "cluster", store.Limits{Transcript: 1 << 30, TreeFiles: 1 << 30})}
	_, handler := viewerapi.SnapshotHandler(viewerapi.Options{Gate: g, Store: g.store, MaxUploadBytes: maxUploadBytes})
	g.server = httptest.NewUnstartedServer(handler)
	g.server.EnableHTTP2 = true
	g.server.StartTLS()
	t.Cleanup(g.server.Close)
	return g
}

func (g *gateway) Admit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = countedBody{r.Body, &g.read}
		next.ServeHTTP(w, r)
	})
}

func (*gateway) Authorize(_ context.Context, right access.Right) error {
	if right.Namespace != "team" {
		return connect.NewError(connect.CodePermissionDenied, errors.New("no right"))
	}
	return nil
}

type countedBody struct {
	io.ReadCloser
	read *atomic.Int64
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read.Add(int64(n))
	return n, err
}

// begin sends the parts of an upload, and returns what ends it.
func (g *gateway) begin(parts []*pb.UploadRequest, options ...connect.ClientOption) (end func() error) {
	stream := agentrunv1connect.NewSnapshotServiceClient(g.server.Client(), g.server.URL, options...).Upload(g.t.Context())
	for _, part := range parts {
		// If the gateway has stopped reading, its answer says why.
		_ = stream.Send(part)
	}
	return func() error {
		_, err := stream.CloseAndReceive()
		return err
	}
}

func (g *gateway) stored() int {
	owners, err := g.store.Owners(g.t.Context(), "team")
	expect.NoError(g.t, err)
	return len(owners)
}

// upload announces a pack of one size, and has one of another.
func upload(namespace string, segment *pb.Segment, announced int64, sent int) []*pb.UploadRequest {
	parts := []*pb.UploadRequest{
		{Part: &pb.UploadRequest_Header_{Header: &pb.UploadRequest_Header{
			Namespace: namespace, Handoff: &pb.Handoff{Snapshot: &pb.Snapshot{}}, TranscriptBytes: int64(proto.Size(segment)), PackBytes: announced,
		}}},
		{Part: &pb.UploadRequest_Segment{Segment: segment}},
	}
	for chunk := range slices.Chunk(make([]byte, sent), 256<<10) {
		parts = append(parts, &pb.UploadRequest{Part: &pb.UploadRequest_Data{Data: chunk}})
	}
	return parts
}

func TestAnUploadIsRefusedAndLeavesNothing(t *testing.T) {
	const large = 2 << 20
	small := upload("team", prompt, 1, 1)
	manyParts := &pb.Segment{Entries: slices.Repeat([]*pb.Entry{{}}, 100_000)}
	for rule, c := range map[string]struct {
		parts   []*pb.UploadRequest
		options []connect.ClientOption
		want    string
		// unread says that the refusal comes before the bulk is read.
		unread bool
	}{
		"without the right":                          {upload("other", prompt, large, large), nil, "no right", true},
		"if its sizes add up to more than the limit": {upload("team", prompt, maxUploadBytes, large), nil, "max-upload-size of 4Mi", true},
		"if a negative size hides that":              {upload("team", prompt, -1, large), nil, "malformed", true},
		"if its first message is long":               {upload(strings.Repeat("x", large), prompt, 1, 1), nil, "its first message is too long", true},
		"in JSON, whose parts are not counted":       {small, []connect.ClientOption{connect.WithProtoJSON()}, "binary protobuf", true},
		"compressed, so that its size is hidden":     {small, []connect.ClientOption{connect.WithSendGzip()}, "compression", true},
		"if a segment has too many parts":            {upload("team", manyParts, 1, 1), nil, "more than 100000 parts", false},
		"if it is longer than announced":             {upload("team", prompt, 1, large), nil, "longer than its header says", false},
		"if it is shorter than announced":            {upload("team", prompt, large, 1), nil, "ended early", false},
	} {
		t.Run(rule, func(t *testing.T) {
			g := newGateway(t)
			if err := g.begin(c.parts, c.options...)(); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got the error %v, want %q", err, c.want)
			}
			if read := g.read.Load(); c.unread && read > unauthorizedBytes {
				t.Errorf("%d bytes were read", read)
			}
			expect.Equal(t, "the stored uploads", g.stored(), 0)
		})
	}
}

func TestAnUploadMayFillTheLimit(t *testing.T) {
	size := maxUploadBytes - proto.Size(prompt)
	expect.NoError(t, newGateway(t).begin(upload("team", prompt, int64(size), size))())
}

func TestANamespaceKeepsSixteenUploadsThatNoRunHasUsed(t *testing.T) {
	g := newGateway(t)
	for range 16 {
		expect.NoError(t, g.begin(upload("team", prompt, 1, 1))())
	}
	expect.Equal(t, "the next one's code", connect.CodeOf(g.begin(upload("team", prompt, 1, 1))()), connect.CodeResourceExhausted)
}

func TestFourUploadsAreReadAtOnceAndTheNextWaits(t *testing.T) {
	g := newGateway(t)
	var ends []func() error
	for range 5 {
		ends = append(ends, g.begin(upload("team", prompt, 1, 1)))
		for deadline := time.Now().Add(time.Minute); g.stored() < min(len(ends), 4) && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
	}
	time.Sleep(100 * time.Millisecond)
	expect.Equal(t, "the uploads under way", g.stored(), 4)
	for _, end := range ends {
		expect.NoError(t, end())
	}
}
