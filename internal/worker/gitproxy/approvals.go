package gitproxy

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/worker/agent/approval"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// What the agent is told of a push that has no approval.
const (
	// Asked is the reason of a push that a user will be asked about.
	Asked       = "this needs a user's approval: end your turn now. The user is then asked, and if they approve, it is done for you"
	outsideTurn = "approvals.require makes a push wait for a user, who can be asked only during the agent's turn"
	tooMuch     = "this needs a user's approval, and is too much to show them at once: push fewer refs"
)

// Approvals holds pushes back until a user has approved them. A push cannot wait on its
// connection, since a run is blocked only between turns and may lose its pod meanwhile. So
// it is refused and noted, and the turn after the approval may make that very push.
//
// It is safe for concurrent use. A nil Approvals allows everything.
type Approvals struct {
	// reading lets one pack at a time take memory for its commits.
	reading sync.Mutex

	mu     sync.Mutex
	inTurn bool
	// granted is the request that a user has approved for this turn.
	granted *pb.TurnEnded_ApprovalRequest
	wanted  []wish
}

// wish is one update of a ref, or else one pull request.
type wish struct {
	text        string
	url         string
	update      *pb.Push_Update
	pullRequest *pb.ToolUse
}

// BeginTurn lets pushes be asked for, and allows those of a request that a user has approved, which may be nil.
func (a *Approvals) BeginTurn(granted *pb.TurnEnded_ApprovalRequest) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.inTurn, a.granted = true, granted
}

// EndTurn takes back what BeginTurn allowed.
func (a *Approvals) EndTurn() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.inTurn, a.granted = false, nil
}

// Wanted reports whether there is anything to ask a user.
func (a *Approvals) Wanted() bool {
	if a == nil {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.wanted) > 0
}

// TakeRequest returns what to ask a user, or nil, and forgets it.
func (a *Approvals) TakeRequest() *pb.TurnEnded_ApprovalRequest {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.wanted) == 0 {
		return nil
	}
	request := &pb.TurnEnded_ApprovalRequest{Id: "push-" + strings.ToLower(rand.Text()[:12]), Text: textOf(a.wanted)}
	for _, w := range a.wanted {
		switch i := slices.IndexFunc(request.GetPushes(), func(push *pb.Push) bool { return push.GetUrl() == w.url }); {
		case w.pullRequest != nil:
			request.PullRequests = append(request.PullRequests, w.pullRequest)
		case i >= 0:
			request.Pushes[i].Updates = append(request.Pushes[i].Updates, w.update)
		default:
			request.Pushes = append(request.Pushes, &pb.Push{Url: w.url, Updates: []*pb.Push_Update{w.update}})
		}
	}
	a.wanted = nil
	return request
}

// CheckPullRequest returns nothing if a call that opens a pull request is approved. If
// not, it adds the call to what a user is asked, and returns what to tell the agent.
func (a *Approvals) CheckPullRequest(use *pb.ToolUse) string {
	if a == nil {
		return ""
	}
	text, err := approval.Describe(use)
	if err != nil {
		return err.Error()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if slices.ContainsFunc(a.granted.GetPullRequests(), func(other *pb.ToolUse) bool { return other.GetArguments() == use.GetArguments() }) {
		return ""
	}
	return a.want(wish{text: text, pullRequest: use})
}

// allows reports whether a user has approved each update, from that very commit to that very commit.
func (a *Approvals) allows(push *pb.Push) bool {
	if a == nil {
		return true
	}
	granted := a.grantedAt(push.GetUrl())
	return !slices.ContainsFunc(push.GetUpdates(), func(update *pb.Push_Update) bool {
		return !slices.ContainsFunc(granted, func(other *pb.Push_Update) bool { return proto.Equal(other, update) })
	})
}

// allowsUpload reports whether LFS objects may go to a repository, which they do just before their push.
func (a *Approvals) allowsUpload(url string) bool { return a == nil || len(a.grantedAt(url)) > 0 }

func (a *Approvals) grantedAt(url string) []*pb.Push_Update {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, push := range a.granted.GetPushes() {
		if push.GetUrl() == url {
			return push.GetUpdates()
		}
	}
	return nil
}

// ask notes a push for a user to approve, and returns what to tell the agent.
func (a *Approvals) ask(push *pb.Push, read func() (history, error)) string {
	a.reading.Lock()
	defer a.reading.Unlock()
	history, err := read()
	if err != nil {
		return fmt.Sprintf("cannot show this push to a user: %v", err)
	}
	var wishes []wish
	for _, update := range push.GetUpdates() {
		wishes = append(wishes, wish{text: history.describe(push.GetUrl(), update), url: push.GetUrl(), update: update})
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.want(wishes...)
}

// want adds wishes, each in place of an earlier one for the same thing.
func (a *Approvals) want(wishes ...wish) string {
	if !a.inTurn {
		return outsideTurn
	}
	wanted := slices.Clone(a.wanted)
	for _, w := range wishes {
		wanted = append(slices.DeleteFunc(wanted, func(earlier wish) bool {
			return earlier.url == w.url && earlier.update.GetName() == w.update.GetName() && earlier.pullRequest.GetArguments() == w.pullRequest.GetArguments()
		}), w)
	}
	if len(textOf(wanted)) > approval.MaxBytes {
		return tooMuch
	}
	a.wanted = wanted
	return Asked
}

func textOf(wishes []wish) string {
	texts := make([]string, len(wishes))
	for i, w := range wishes {
		texts[i] = w.text
	}
	return strings.Join(texts, "\n")
}
