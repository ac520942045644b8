// Package handoff starts a run from a conversation on the user's machine and the
// checkout that it worked in. Every entry point goes through Start.
package handoff

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/plugin/follow"
	"agentrun.dev/agentrun/internal/plugin/handoff/conversation"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/secret/credentialfile"
	"agentrun.dev/agentrun/internal/workspace/gitcmd"
	"agentrun.dev/agentrun/internal/workspace/snapshot"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// setupPatience is how long Start waits to see the run set up.
	setupPatience = time.Minute
	// reasonCloneFailed is the workspace's, which does not build for Windows.
	reasonCloneFailed = "CloneFailed"
)

// Request is what to hand off.
type Request struct {
	// Conversation is nil to send the checkout alone.
	Conversation *conversation.Conversation
	Files        snapshot.Options
	// NoFiles hands off the conversation alone.
	NoFiles bool
	// Run is the run to create, with the user's prompt if they gave one.
	Run *v1.AgentRun
	// DryRun stops before the upload.
	DryRun bool
}

// Plan is what is about to be sent, for the user to see.
type Plan struct {
	Handoff *pb.Handoff
	// Snapshot is nil without files.
	Snapshot *snapshot.Snapshot
	// Prompt is what the run will be told, or empty.
	Prompt string
}

// Destination is the cluster, and the user who watches.
type Destination struct {
	// Cluster may be nil in a dry run.
	Cluster client.WithWatch
	Gateway func(context.Context) (*viewer.Client, error)
	Planned func(Plan)
	// Progress is told how many bytes of the upload have gone out.
	Progress func(sent, total int64)
	// Created is told once the run needs nothing more from this machine.
	Created func(*v1.AgentRun)
}

// Start creates request.Run. After an error there is no run, unless ctx ended
// after Created was called.
func Start(ctx context.Context, request Request, to Destination) error {
	hint := ""
	if request.Conversation != nil {
		hint = ", or use --no-files to hand off the conversation alone"
	} else {
		request.Conversation = noConversation()
	}
	summary := transcript.Summarise(request.Conversation.Entries)
	if !summary.HasExchange() {
		return agentrun.ErrNoExchange
	}
	plan := Plan{Handoff: &pb.Handoff{Source: request.Conversation.Source, Active: summary.Active(), AgentSession: request.Conversation.Session}}
	run := request.Run
	run.Spec.Handoff = &v1.Handoff{Upload: "not-uploaded"}
	if to.Cluster != nil {
		if err := checkCreation(ctx, to.Cluster, run); err != nil {
			return err
		}
	}

	masker := secret.NewMasker(credentialfile.FromEnvironment(os.Environ())...)
	if request.NoFiles {
		// The conversation may quote a file that stays behind.
		secrets, err := snapshot.Secrets(ctx, request.Files.Dir)
		if err != nil {
			return fmt.Errorf("looking for the credentials to mask: %w", err)
		}
		masker.Add(secrets...)
	} else {
		files, err := snapshot.Take(ctx, request.Files)
		if errors.Is(err, gitcmd.ErrNoRepository) {
			return fmt.Errorf("%w, and git is what says which files to take: run git init%s", err, hint)
		} else if err != nil {
			return err
		}
		defer files.Close()
		masker.Add(files.Secrets...)
		plan.Snapshot, plan.Handoff.Snapshot, plan.Handoff.WorkspaceChanges = files, files.Snapshot, files.HasChanges()
	}
	plan.Prompt, _ = agentrun.HandoffPrompt(run.Spec.Prompt, plan.Handoff)
	if to.Planned(plan); request.DryRun {
		return nil
	}

	id, err := upload(ctx, to, run.Namespace, plan, request.Conversation, masker)
	if err != nil {
		return err
	}
	run.Spec.Handoff.Upload = id
	if err := to.Cluster.Create(ctx, run); err != nil {
		return err
	}
	to.Created(run)
	return awaitSetup(ctx, to.Cluster, run)
}

// noConversation is one that was handed off, from nowhere, before anything was said. Unlike an empty transcript, the gateway takes it.
func noConversation() *conversation.Conversation {
	begun := &pb.Entry{Time: timestamppb.Now(), Kind: &pb.Entry_Handoff{Handoff: &pb.Handoff{}}}
	return &conversation.Conversation{Source: "a working copy", Entries: []*pb.Entry{begun}}
}

// checkCreation finds a taken name, a missing right or a missing template before the upload.
func checkCreation(ctx context.Context, cluster client.Client, run *v1.AgentRun) error {
	if err := cluster.Create(ctx, run.DeepCopy(), client.DryRunAll); err != nil || run.Spec.TemplateName == "" {
		return err
	}
	// Whoever may not read templates may still use them.
	if err := cluster.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: run.Spec.TemplateName}, &v1.AgentTemplate{}); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

func upload(ctx context.Context, to Destination, namespace string, plan Plan, source *conversation.Conversation, masker *secret.Masker) (string, error) {
	content, err := pack(source, masker)
	if err != nil {
		return "", err
	}
	content.Namespace, content.Handoff, content.Progress = namespace, plan.Handoff, to.Progress
	if plan.Snapshot != nil {
		content.PackFile, content.PackBytes = plan.Snapshot.PackFile, plan.Snapshot.PackBytes
	}
	gateway, err := to.Gateway(ctx)
	if err != nil {
		return "", err
	}
	id, err := gateway.Upload(ctx, content)
	switch {
	case err == nil:
		return id, nil
	case connect.CodeOf(err) == connect.CodeOutOfRange && plan.Snapshot != nil:
		return "", fmt.Errorf("%w. Push your commits, or have git ignore what is not needed. The largest changed files: %q", err, plan.Snapshot.Largest(3))
	}
	return "", fmt.Errorf("the upload failed, and no run was created: %w", err)
}

// awaitSetup lets the user hear, before they close their laptop, of a remote that the
// pod cannot clone. Such a run is removed, since the session here is good for another try.
func awaitSetup(ctx context.Context, cluster client.WithWatch, run *v1.AgentRun) error {
	isSetUp := func(run *v1.AgentRun) bool {
		return meta.IsStatusConditionTrue(run.Status.Conditions, v1.ConditionSetupComplete)
	}
	limited, cancel := context.WithTimeout(ctx, setupPatience)
	defer cancel()
	latest, err := follow.Runs(cluster).One(limited, run, func(run *v1.AgentRun) bool {
		return isSetUp(run) || run.Status.Phase.Done() || run.Status.Obstacle != nil
	})
	if err != nil || isSetUp(latest) || latest.Status.Phase != v1.PhaseError {
		// A run that is slow or held up starts by itself, so it stays.
		return ctx.Err()
	}
	failure := fmt.Errorf("the run could not be set up, and was removed: %s", latest.Status.Message)
	if latest.Status.Reason == reasonCloneFailed {
		failure = fmt.Errorf("%w\nName the repository with its Secret in the AgentTemplate, or try again with --standalone", failure)
	}
	return errors.Join(failure, cluster.Delete(ctx, run, client.Preconditions{UID: &run.UID}))
}
