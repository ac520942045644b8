package worker

import (
	"context"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/draft"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// draftInterval is the least time between two drafts.
const draftInterval = 60 * time.Millisecond

// presenter shows viewers the text that the model is writing. It sleeps until a
// viewer arrives, and again once the gateway says that none is left.
type presenter struct {
	draft   *draft.Draft
	masker  *secret.Masker
	show    func(context.Context, *pb.Draft) (viewed bool, err error)
	arrival chan struct{}
}

func newPresenter(options Options) *presenter {
	return &presenter{draft.New(), options.Masker, options.Gateway.ShowDraft, make(chan struct{}, 1)}
}

func (p *presenter) viewerArrived() {
	select {
	case p.arrival <- struct{}{}:
	default:
	}
}

func (p *presenter) run(ctx context.Context) error {
	var changed <-chan struct{}
	for {
		select {
		case <-p.arrival:
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		changed = p.draft.Changed()
		if text, began := p.draft.Text(); text != "" {
			// A draft that is lost needs no repeat: the next holds it, and so does the transcript.
			if viewed, err := p.show(ctx, &pb.Draft{Text: p.presentable(text), Began: timestamppb.New(began)}); err == nil && !viewed {
				changed = nil
			}
			time.Sleep(draftInterval)
		}
	}
}

// presentable masks before it cuts, and holds back an end that may be the start of a secret.
func (p *presenter) presentable(text string) string {
	var masked strings.Builder
	// A Builder takes every write.
	_, _ = p.masker.Writer(&masked).Write([]byte(text))
	text = plaintext.Valid(masked.String())
	return strings.ToValidUTF8(text[max(0, len(text)-workerenv.MaxDraftBytes):], "")
}
