package gateway

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"connectrpc.com/connect"
	"k8s.io/utils/ptr"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/agentrun/triggers"
	"agentrun.dev/agentrun/internal/protocol/repourl"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// ownRepository returns one of the caller's repositories, and the trigger that watches it, or nil.
func (s service) ownRepository(ctx context.Context, run *v1.AgentRun, address string) (v1.Repository, *v1.AgentTrigger, error) {
	repositories := ptr.Deref(run.Status.Settings.Workspace, v1.Workspace{}).Repositories
	i := slices.IndexFunc(repositories, func(r v1.Repository) bool { return repourl.Same(r.URL, address) })
	if i < 0 {
		return v1.Repository{}, nil, refuse(errors.New("that is not one of the run's repositories over HTTP or HTTPS"))
	}
	follower, err := s.Triggers.Follower(ctx, run, address)
	return repositories[i], follower, err
}

func (s service) GetForge(ctx context.Context, request *connect.Request[pb.GetForgeRequest]) (*connect.Response[pb.GetForgeResponse], error) {
	run, err := s.Runs.Fresh(ctx, callerOf(ctx).Worker)
	if err != nil {
		return nil, err
	}
	repository, follower, err := s.ownRepository(ctx, run, request.Msg.GetRepository())
	if err != nil {
		return nil, err
	}
	address, _ := repourl.Parse(repository.URL)
	kind := cmp.Or(repository.Forge, v1.ForgeType(address.KnownForge()))
	if follower != nil {
		kind = cmp.Or(kind, follower.Spec.Forge.Type)
	}
	response := &pb.GetForgeResponse{Type: string(kind), RunId: string(agentrun.ID(run)), PullRequest: pullRequestMessage(agentrun.PullRequestIn(&run.Status, repository.URL))}
	if subject := agentrun.SubjectOf(run); subject != nil && repourl.Same(subject.Repository, repository.URL) {
		response.Subject = subjectMessage(subject)
	}
	return connect.NewResponse(response), nil
}

func (s service) RecordPullRequest(
	ctx context.Context, request *connect.Request[pb.RecordPullRequestRequest],
) (*connect.Response[pb.RecordPullRequestResponse], error) {
	caller := callerOf(ctx)
	repository, follower, err := s.ownRepository(ctx, caller.run, request.Msg.GetRepository())
	if err != nil {
		return nil, err
	}
	report, err := pullRequestReport(repository.URL, request.Msg.GetPullRequest(), triggers.Name(follower))
	if err == nil {
		_, _, err = s.Runs.Report(ctx, caller.Worker, report)
	}
	return connect.NewResponse(&pb.RecordPullRequestResponse{Followed: follower != nil}), err
}

var pageAddress = regexp.MustCompile(`^https?://[!-~]+$`)

// pullRequestReport keeps a pod from making a status that the API server would refuse, or a link that is none.
func pullRequestReport(address string, pull *pb.PullRequest, trigger string) (agentrun.Report, error) {
	repository, err := repourl.Parse(address)
	entry := v1.PullRequest{
		URL: pull.GetUrl(), Repository: repository.String(), Number: pull.GetNumber(),
		State: v1.PullRequestState(pull.GetState()), Checks: v1.ChecksState(pull.GetChecks()), Trigger: trigger,
	}
	if err != nil || len(entry.Repository) > 512 || entry.Number < 1 || len(entry.URL) > 1024 || !pageAddress.MatchString(entry.URL) ||
		!slices.Contains([]v1.PullRequestState{v1.PullRequestOpen, v1.PullRequestMerged, v1.PullRequestClosed}, entry.State) ||
		!slices.Contains([]v1.ChecksState{"", v1.ChecksPending, v1.ChecksPassed, v1.ChecksFailed, v1.ChecksNone}, entry.Checks) {
		return nil, invalid(errors.New("the forge's answer does not describe a pull request"))
	}
	return agentrun.PullRequestSeen{PullRequest: entry}, nil
}

func pullRequestMessage(pull *v1.PullRequest) *pb.PullRequest {
	if pull == nil {
		return nil
	}
	return &pb.PullRequest{Url: pull.URL, Number: pull.Number, State: string(pull.State), Checks: string(pull.Checks)}
}

func subjectMessage(subject *v1.Subject) *pb.Subject {
	if subject == nil {
		return nil
	}
	return &pb.Subject{Number: subject.Number, Branch: subject.Branch}
}
