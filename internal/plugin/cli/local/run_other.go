//go:build !unix

package local

import (
	"context"
	"errors"
)

func (options) run(context.Context, []string) error {
	return errors.New("local needs Linux, macOS or WSL. Here, handoff --from claude or codex, diff and pull do work")
}
