package github

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// variables are those of all our queries.
type variables struct {
	Owner  string `json:"owner,omitempty"`
	Name   string `json:"name,omitempty"`
	Number int64  `json:"number,omitempty"`
	ID     string `json:"id,omitempty"`
}

// query runs a GraphQL query or mutation. Their failures come with the status 200.
func query[Data any](ctx context.Context, c *client, text string, values variables) (Data, error) {
	type request struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}
	answer, err := rest.Send[struct {
		Data   Data
		Errors []struct{ Type, Message string }
	}](ctx, c.graph, http.MethodPost, "/graphql", request{text, values})
	if err != nil || len(answer.Errors) == 0 {
		return answer.Data, err
	}
	message := plaintext.Shorten(plaintext.Printable(answer.Errors[0].Message), 500)
	switch answer.Errors[0].Type {
	case "RATE_LIMITED", "RATE_LIMIT":
		return answer.Data, &forge.RateLimitError{Until: time.Now().Add(time.Minute)}
	case "NOT_FOUND":
		return answer.Data, fmt.Errorf("%w: %s", forge.ErrNotFound, message)
	case "FORBIDDEN", "INSUFFICIENT_SCOPES":
		return answer.Data, fmt.Errorf("%w: %s", forge.ErrForbidden, message)
	}
	return answer.Data, fmt.Errorf("GitHub refused a query: %s", message)
}
