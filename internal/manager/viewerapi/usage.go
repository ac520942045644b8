package viewerapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"connectrpc.com/connect"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"agentrun.dev/agentrun/internal/manager/access"
	"agentrun.dev/agentrun/internal/manager/rpc"
	"agentrun.dev/agentrun/internal/manager/spending"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

const (
	// parallelReports is low, since a report holds a namespace's records in memory.
	parallelReports = 2
	parallelReviews = 8
)

type usage struct {
	gate Gate
	book *spending.Book
	// slots holds one token for each report under way.
	slots chan struct{}
}

// UsageHandler returns the usage protocol's handler, and the path to mount it on.
func UsageHandler(gate Gate, book *spending.Book) (string, http.Handler) {
	path, handler := agentrunv1connect.NewUsageServiceHandler(usage{gate, book, make(chan struct{}, parallelReports)},
		connect.WithReadMaxBytes(maxRequestBytes), connect.WithCompressMinBytes(4<<10))
	return path, gate.Admit(handler)
}

func (u usage) GetUsage(ctx context.Context, request *connect.Request[pb.GetUsageRequest]) (*connect.Response[pb.GetUsageResponse], error) {
	query, err := spending.ParseQuery(request.Msg)
	if err != nil {
		return nil, connect.NewError(connect.CodeInvalidArgument, err)
	}
	namespaces, err := u.permitted(ctx, request.Msg.GetNamespace())
	if err != nil {
		return nil, rpc.WithCode(ctx, err)
	}
	select {
	case u.slots <- struct{}{}:
		defer func() { <-u.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	response, err := u.book.Report(ctx, namespaces, query)
	if err != nil {
		return nil, rpc.WithCode(ctx, err)
	}
	return connect.NewResponse(response), nil
}

// permitted returns the namespace that was asked for or, without one, all whose runs the caller may list.
func (u usage) permitted(ctx context.Context, asked string) ([]string, error) {
	authorize := func(namespace string) error {
		return u.gate.Authorize(ctx, access.Right{Verb: "list", Namespace: namespace})
	}
	if asked != "" {
		if len(validation.IsDNS1123Label(asked)) > 0 {
			return nil, connect.NewError(connect.CodeInvalidArgument, fmt.Errorf("%q cannot be a namespace", asked))
		}
		return []string{asked}, authorize(asked)
	}
	namespaces, err := u.book.Namespaces(ctx)
	if err != nil {
		return nil, err
	}
	if err := authorize(""); connect.CodeOf(err) != connect.CodePermissionDenied {
		return namespaces, err
	}
	var reviews errgroup.Group
	reviews.SetLimit(parallelReviews)
	for i, namespace := range namespaces {
		reviews.Go(func() error {
			if err := authorize(namespace); connect.CodeOf(err) != connect.CodePermissionDenied {
				return err
			}
			namespaces[i] = ""
			return nil
		})
	}
	err = reviews.Wait()
	return slices.DeleteFunc(namespaces, func(namespace string) bool { return namespace == "" }), err
}
