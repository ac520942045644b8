//go:build unix

package laptop

import (
	"context"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/sandbox"
	"agentrun.dev/agentrun/internal/sandbox/machine"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/worker"
	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/agent/builtin"
	"agentrun.dev/agentrun/internal/worker/client"
	"agentrun.dev/agentrun/internal/worker/podlog"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const keyVariable = "model"

const instructions = "For now you run on the user's own machine, in their own folder, and they are watching. They approve each command, " +
	"and each use of a file outside the folder or inside .git. There are no children and no events here. " +
	"The user may hand this conversation off to a cluster, where you have those."

// Options say where the agent works, and with what.
type Options struct {
	Dir    string
	Model  *pb.ModelConfig
	APIKey string
	// Record stores entries. They count once it has returned.
	Record func([]*pb.Entry) error
}

// Session is one conversation. Its methods are for one goroutine, apart from View.
type Session struct {
	options Options
	run     *run
	// exited is nil while no worker runs, and else closes when it has.
	exited chan struct{}
}

// New returns a Session, whose worker starts with the first input.
func New(options Options) *Session {
	options.Model.ApiKeyVariable = keyVariable
	return &Session{options: options, run: newRun(options)}
}

// View returns where the conversation stands, and a channel that closes on the next change.
func (s *Session) View() (View, <-chan struct{}) { return s.run.view() }

// Say starts a turn, or joins the one that is under way.
func (s *Session) Say(text string) { s.tell(v1.AgentMessageSpec{Text: text}) }

// Decide answers the request for approval with this id.
func (s *Session) Decide(id string, approved bool, reason string) {
	approval := &v1.Approval{ID: id, Decision: v1.Deny}
	if approved {
		approval.Decision = v1.Approve
	}
	s.tell(v1.AgentMessageSpec{Text: reason, Approval: approval})
}

func (s *Session) tell(said v1.AgentMessageSpec) {
	s.run.accept(said)
	s.Resume()
}

// Pause stops the agent and its command, and returns the whole conversation. An
// unfinished turn stays open, for Resume or for a handoff.
func (s *Session) Pause() []*pb.Entry {
	if s.exited != nil {
		s.run.dismiss()
		<-s.exited
		s.exited = nil
	}
	return s.run.conversation()
}

// Interrupt ends the turn that is under way.
func (s *Session) Interrupt() {
	s.Pause()
	s.run.abandonTurn(nil)
}

// Resume starts a worker if a turn is open and none runs.
func (s *Session) Resume() {
	if view, _ := s.View(); !view.Working {
		return
	}
	if s.exited != nil && !s.run.isAttended() {
		<-s.exited
		s.exited = nil
	}
	if s.exited == nil {
		s.run.beginExecution()
		s.exited = make(chan struct{})
		go s.execute(s.exited)
	}
}

func (s *Session) execute(exited chan<- struct{}) {
	defer close(exited)
	if err := s.runWorker(); err != nil {
		s.run.abandonTurn(err)
	}
}

func (s *Session) runWorker() error {
	masker := secret.NewMasker(s.options.APIKey)
	log := podlog.New(io.Discard, masker)
	gateway, stopGateway := serve(s.run)
	defer stopGateway()
	folder, stopSandbox := sandbox.InProcess(sandbox.Options{Dir: s.options.Dir, InPlace: true, Env: s.withoutKey(os.Environ()), Masker: masker})
	defer stopSandbox()
	// The worker ends when the run tells it to, so that it leaves open calls open.
	return worker.Run(context.Background(), worker.Options{
		Gateway: client.Over(gateway, "http://laptop", log), Dir: s.options.Dir,
		Connect:        func(context.Context) (worker.Sandboxes, error) { return worker.Sandboxes{Agent: folder}, nil },
		IdleOnComplete: math.MaxInt64, SkipInitialTurn: true, Grace: time.Second, Masker: masker, Log: log,
		NewAgent: func(ctx context.Context, site worker.Site) (agent.Agent, error) {
			return builtin.New(ctx, builtin.Options{
				Config: site.Config, Dir: s.options.Dir, Sandbox: folder, Confines: machine.Machine{Dir: s.options.Dir}.Confines,
				Secrets: secret.Variables{keyVariable: s.options.APIKey}, Masker: masker,
			})
		},
	})
}

func (s *Session) withoutKey(environment []string) []string {
	return slices.DeleteFunc(environment, func(variable string) bool {
		_, value, _ := strings.Cut(variable, "=")
		return value != "" && strings.TrimSpace(value) == s.options.APIKey
	})
}
