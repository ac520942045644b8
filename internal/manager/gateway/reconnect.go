package gateway

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

const parallelIdleReviews = 2

// identify has a token reviewed. After a restart every worker comes back at once. Those
// whose runs have nothing for them queue, until their turn comes or their run changes.
func (g guard) identify(r *http.Request, token, address string) (agentrun.Worker, error) {
	ctx := r.Context()
	if r.URL.Path != agentrunv1connect.WorkerServiceWatchProcedure || g.tokens.knows(token) {
		return g.tokens.identify(ctx, token, address)
	}
	claimed := types.NamespacedName{Namespace: claimedNamespace(token), Name: r.Header.Get(workerenv.RunNameHeader)}
	changed, stop := g.runs.Watch(claimed)
	defer stop()
	if run := g.runs.Cached(claimed); run != nil && agentrun.WorkerRests(run) {
		select {
		case g.idleReviews <- struct{}{}:
			defer func() { <-g.idleReviews }()
		case <-changed:
		case <-ctx.Done():
			return agentrun.Worker{}, ctx.Err()
		}
	}
	return g.tokens.identify(ctx, token, address)
}

// claimedNamespace reads a token without verifying it, and so serves only to order the reviews.
func claimedNamespace(token string) string {
	var claims struct {
		Kubernetes struct{ Namespace string } `json:"kubernetes.io"`
	}
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	// A token that cannot be read claims none.
	_ = json.NewDecoder(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(payload))).Decode(&claims)
	return claims.Kubernetes.Namespace
}
