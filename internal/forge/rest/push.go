package rest

import (
	"context"
	"encoding/base64"
	"errors"

	"agentrun.dev/agentrun/internal/forge"
)

// MayPush asks the repository's git server to begin a push. The APIs tell only what a
// token's owner may do, and the token itself may have fewer rights.
func MayPush(ctx context.Context, options forge.Options, username string) (bool, error) {
	token, err := options.Token(ctx)
	if err != nil {
		return false, err
	}
	options.Token = func(context.Context) (string, error) { return "", nil }
	git := New(options.Repository.String()+".git", options)
	git.Header.Set("Accept", "*/*")
	git.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(username+":"+token)))
	_, err = git.ResponseHeader(ctx, "/info/refs?service=git-receive-pack")
	if Unavailable(err) || errors.Is(err, forge.ErrUnauthorized) {
		return false, nil
	}
	return err == nil, err
}
