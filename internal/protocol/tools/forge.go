package tools

import (
	"slices"

	"agentrun.dev/agentrun/internal/protocol/repourl"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Names of the tools that work on a forge.
const (
	OpenPullRequest = "open_pull_request"
	Comment         = "comment"
)

// OpenPullRequestArgs are the arguments of open_pull_request.
type OpenPullRequestArgs struct {
	Title string `json:"title" jsonschema:"One line that says what the change does."`
	Body  string `json:"body" jsonschema:"Markdown for reviewers: why, what was changed, and how it was checked. It replaces an earlier body."`
	Draft bool   `json:"draft,omitempty" jsonschema:"True if it is not ready for review."`
	Path  string `json:"path,omitempty" jsonschema:"The repository's folder, if the workspace has several."`
}

// CommentArgs are the arguments of comment.
type CommentArgs struct {
	Text    string `json:"text" jsonschema:"The comment, in Markdown."`
	ReplyTo string `json:"reply_to,omitempty" jsonschema:"The id of the review's line comment that this answers."`
}

// For returns the tools that the worker runs for a run's agent.
func For(config *pb.WorkerConfig) []Definition {
	return append(WithOutput(Orchestration(), config.GetOutputSchema()), Forge(config)...)
}

// reachesForge reports whether a repository has what a forge's API takes: an address on the web, and a Secret.
func reachesForge(repository *pb.Repository) bool {
	_, err := repourl.Parse(repository.GetUrl())
	return err == nil && repository.GetCredentialsDir() != ""
}

// Forge returns the tools that work on a forge, or none if the run could not use them.
func Forge(config *pb.WorkerConfig) []Definition {
	if !slices.ContainsFunc(config.GetWorkspace().GetRepositories(), reachesForge) {
		return nil
	}
	return []Definition{
		Define[OpenPullRequestArgs](OpenPullRequest,
			"Push the commits that you have made, and open a pull request for them, or update the one that is open. "+
				"Commit first: changes that are not committed stay behind. Call it again to push a fix."),
		Define[CommentArgs](Comment,
			"Post a comment on your pull request, or on your issue while there is none. Use it to answer people. "+
				"It notifies them, so post no progress reports. For a question that you need answered, use ask_user."),
	}
}
