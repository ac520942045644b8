package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/protocol/tools"
)

func newForgeCommands() []*cobra.Command {
	return []*cobra.Command{
		newTextCommand("pr [--draft] [--path DIR] TITLE BODY", "Push the commits, and open or update the run's pull request", openPullRequest),
		newTextCommand("comment [--reply-to ID] TEXT", "Comment on the run's pull request or issue", comment),
	}
}

// takeOption removes an option and its value from the front of args.
func takeOption(args []string, name string, value *string) []string {
	if len(args) > 1 && args[0] == name {
		*value = args[1]
		return args[2:]
	}
	if len(args) > 0 && strings.HasPrefix(args[0], name+"=") {
		*value = strings.TrimPrefix(args[0], name+"=")
		return args[1:]
	}
	return args
}

func openPullRequest(cmd *cobra.Command, args []string) error {
	var request tools.OpenPullRequestArgs
	if args = takeOption(args, "--path", &request.Path); len(args) > 0 && args[0] == "--draft" {
		request.Draft, args = true, takeOption(args[1:], "--path", &request.Path)
	}
	args, err := operands(cmd, args, 2)
	if err != nil {
		return err
	}
	request.Title, request.Body = args[0], args[1]
	return call(cmd.OutOrStdout(), tools.OpenPullRequest, request)
}

func comment(cmd *cobra.Command, args []string) error {
	var request tools.CommentArgs
	args, err := operands(cmd, takeOption(args, "--reply-to", &request.ReplyTo), 1)
	if err != nil {
		return err
	}
	request.Text = args[0]
	return call(io.Discard, tools.Comment, request)
}
