package attach

import (
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/follow"
	"agentrun.dev/agentrun/internal/plugin/steer"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// pageEntries is how many entries are read at first, and each time the top is reached.
const pageEntries = 200

// link is the screen's way to the cluster. What comes back, comes as news.
type link interface {
	// follow stops following the run before.
	follow(run *v1.AgentRun)
	earlier(run *v1.AgentRun, beforeSegment int64) tea.Cmd
	parent(run *v1.AgentRun) tea.Cmd
	send(run *v1.AgentRun, message *v1.AgentMessage) tea.Cmd
	cancel(run *v1.AgentRun) tea.Cmd
}

// news is a change to the screen. It is dropped if another run is shown by then.
type news struct {
	run   types.UID
	apply func(*screen)
}

type clusterLink struct {
	ctx     context.Context
	cluster client.WithWatch
	gateway *viewer.Client
	tell    func(tea.Msg)
	// stop ends the following of the run that is shown.
	stop context.CancelFunc
}

func (l *clusterLink) close() {
	if l.stop != nil {
		l.stop()
	}
}

func (l *clusterLink) follow(run *v1.AgentRun) {
	l.close()
	ctx, stop := context.WithCancel(l.ctx)
	l.stop = stop
	tell := func(apply func(*screen)) {
		l.tell(news{run.UID, func(s *screen) {
			if ctx.Err() == nil {
				apply(s)
			}
		}})
	}
	start := func(task func() error) {
		go func() {
			if err := task(); err != nil {
				tell(func(s *screen) { s.err = err })
			}
		}()
	}

	start(func() error {
		query := follow.Runs(l.cluster)
		query.Lost = func(err error) { tell(func(s *screen) { s.lostCluster = err }) }
		_, err := query.One(ctx, run, func(run *v1.AgentRun) bool {
			tell(func(s *screen) { s.run, s.lostCluster = run, nil })
			return false
		})
		return err
	})
	start(func() error {
		return l.followFamily(ctx, run, func(family []*v1.AgentRun) { tell(func(s *screen) { s.setFamily(family) }) })
	})
	start(func() error {
		request := &pb.ViewTranscriptRequest{Run: viewer.Reference(run), Tail: new(int64(pageEntries)), Follow: pb.ViewTranscriptRequest_FOLLOW_FOREVER}
		return l.gateway.Transcript(ctx, request, viewer.Receiver{
			Lost: func(err error) { tell(func(s *screen) { s.lostGateway = err }) },
			Entries: func(batch *pb.ViewTranscriptResponse) error {
				tell(func(s *screen) { s.lostGateway = nil; s.pane.add(batch) })
				return nil
			},
		})
	})
	go l.gateway.Drafts(ctx, viewer.Reference(run), func(draft *pb.Draft) { tell(func(s *screen) { s.pane.draft = draft }) })
}

// followFamily passes on a run's children. Once one has children of its own, it passes on
// every child in the namespace, since no selector finds descendants and any may need a person.
func (l *clusterLink) followFamily(ctx context.Context, run *v1.AgentRun, receive func([]*v1.AgentRun)) error {
	err := follow.Children(l.cluster, run).Snapshots(ctx, spinInterval, func(children []*v1.AgentRun) error {
		if slices.ContainsFunc(children, func(child *v1.AgentRun) bool { return len(child.Status.Children) > 0 }) {
			return follow.ErrStop
		}
		receive(children)
		return nil
	})
	if err != nil {
		return err
	}
	hasParent := client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("spec.parent", "")}
	return follow.Runs(l.cluster, client.InNamespace(run.Namespace), hasParent).Snapshots(ctx, spinInterval, func(all []*v1.AgentRun) error {
		receive(all)
		return nil
	})
}

func (l *clusterLink) earlier(run *v1.AgentRun, beforeSegment int64) tea.Cmd {
	return func() tea.Msg {
		var page []*pb.ViewTranscriptResponse
		request := &pb.ViewTranscriptRequest{Run: viewer.Reference(run), BeforeSegment: beforeSegment, Tail: new(int64(pageEntries))}
		err := l.gateway.Transcript(l.ctx, request, viewer.Receiver{Entries: func(batch *pb.ViewTranscriptResponse) error {
			page = append(page, batch)
			return nil
		}})
		return news{run.UID, func(s *screen) {
			if s.paging = false; err != nil {
				s.notice = "cannot read further back: " + err.Error()
				return
			}
			s.pane.addEarlier(page)
		}}
	}
}

func (l *clusterLink) parent(run *v1.AgentRun) tea.Cmd {
	return func() tea.Msg {
		parent := &v1.AgentRun{}
		if err := l.cluster.Get(l.ctx, client.ObjectKey{Namespace: run.Namespace, Name: run.Spec.Parent}, parent); err != nil {
			return notice(run, err.Error())
		}
		return news{run.UID, func(s *screen) { s.show(parent) }}
	}
}

func (l *clusterLink) send(run *v1.AgentRun, message *v1.AgentMessage) tea.Cmd {
	return func() tea.Msg {
		if err := steer.Send(l.ctx, l.cluster, message); err != nil {
			return news{run.UID, func(s *screen) { s.notSent(message, err) }}
		}
		message, err := follow.Messages(l.cluster).One(l.ctx, message, func(message *v1.AgentMessage) bool {
			l.tell(notice(run, steer.Describe(message)))
			return message.Status.Phase.Settled()
		})
		if err != nil {
			return notice(run, fmt.Sprintf("sent as %s, but what became of it is not known: %v", message.Name, err))
		}
		return nil
	}
}

func (l *clusterLink) cancel(run *v1.AgentRun) tea.Cmd {
	return func() tea.Msg {
		if err := steer.Cancel(l.ctx, l.cluster, run.DeepCopy(), v1.CancelTree); err != nil {
			return notice(run, "not cancelled: "+err.Error())
		}
		return nil
	}
}

func notice(run *v1.AgentRun, text string) news {
	return news{run.UID, func(s *screen) { s.notice = text }}
}
