// Package trigger is the listener of an AgentTrigger: it watches a forge, or takes webhooks, and tells
// the gateway. It keeps in memory only what saves requests, so it may be killed at any point.
package trigger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/secret"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

const (
	// retryInterval is the pause after the gateway, or the Secret, was not there.
	retryInterval = time.Second
	callTimeout   = 90 * time.Second
)

// Reasons for the trigger's condition Ready.
const (
	reasonListening          = "Listening"
	reasonSecretNotFound     = "SecretNotFound"
	reasonCredentialRefused  = "CredentialRefused"
	reasonRightsMissing      = "RightsMissing"
	reasonRepositoryNotFound = "RepositoryNotFound"
	reasonRateLimited        = "RateLimited"
	reasonForgeUnavailable   = "ForgeUnavailable"
	reasonRunRefused         = "RunRefused"
)

// Options are what a listener works with.
type Options struct {
	Gateway agentrunv1connect.ListenerServiceClient
	// SecretDir is where the Secret SecretName is mounted.
	SecretDir, SecretName string
	// Webhooks is where they arrive.
	Webhooks net.Listener
	Masker   *secret.Masker
	Log      *slog.Logger
}

// job is what a listener does for one kind of trigger.
type job interface {
	http.Handler
	// work returns once ctx has ended.
	work(ctx context.Context)
}

// Run listens until ctx ends.
func Run(ctx context.Context, options Options) error {
	trigger := options.awaitChange(ctx, "")
	if trigger == nil {
		return nil
	}
	var listener job = newReceiver(options)
	if trigger.GetForge() != nil {
		poller, err := newPoller(options, trigger.GetForge())
		if err != nil {
			return err
		}
		listener = poller
	}
	server := &http.Server{Handler: listener, ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(options.Webhooks); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("taking webhooks: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		listener.work(ctx)
		return server.Close()
	})
	return group.Wait()
}

// awaitChange returns the trigger once its version is not the known one, or nil once ctx has ended.
func (o Options) awaitChange(ctx context.Context, known string) *pb.GetTriggerResponse {
	for logged := false; ctx.Err() == nil; {
		trigger, err := call(ctx, o.Gateway.GetTrigger, &pb.GetTriggerRequest{KnownVersion: known})
		if err == nil && trigger.GetVersion() != known {
			return trigger
		}
		if err != nil && ctx.Err() == nil {
			if !logged {
				o.Log.Warn("Cannot reach the gateway, and will try again", "error", err)
			}
			logged = true
			pause(ctx, retryInterval)
		}
	}
	return nil
}

func call[Request, Response any](
	ctx context.Context, rpc func(context.Context, *connect.Request[Request]) (*connect.Response[Response], error), request *Request,
) (*Response, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := rpc(ctx, connect.NewRequest(request))
	if err != nil {
		return nil, err
	}
	return response.Msg, nil
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

// health tells the gateway how the listener is, whenever that has changed.
type health struct {
	Options
	reported *pb.ReportHealthRequest
}

func (h *health) report(ctx context.Context, now *pb.ReportHealthRequest) error {
	now.Message = h.Masker.Mask(now.GetMessage())
	if proto.Equal(now, h.reported) {
		return nil
	}
	if _, err := call(ctx, h.Gateway.ReportHealth, now); err != nil {
		return err
	}
	if now.GetMessage() != h.reported.GetMessage() {
		h.Log.Info(now.GetMessage(), "reason", now.GetReason())
	}
	h.reported = now
	return nil
}
