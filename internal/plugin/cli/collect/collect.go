// Package collect holds the verbs that bring a run's files back: diff and pull.
package collect

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	"agentrun.dev/agentrun/internal/workspace/changes"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// download returns the run's latest checkpoint, for the caller to close.
func download(ctx context.Context, s *session.Session, run *v1.AgentRun) (files *changes.Changes, err error) {
	gateway, err := s.Gateway(ctx)
	if err != nil {
		return nil, err
	}
	meter := output.NewMeter(s.ErrOut, "Downloading")
	defer meter.Close()
	err = gateway.Download(ctx, viewer.Reference(run), func(header *pb.DownloadResponse_Header, packs io.Reader) (err error) {
		counter := &meteredReader{Reader: packs, meter: meter}
		for _, pack := range header.GetPacks() {
			counter.total += pack.GetSize()
		}
		files, err = changes.Read(ctx, header, counter)
		return err
	})
	if err == nil && run.Status.Phase == v1.PhaseInProgress {
		output.Note(s.ErrOut, "%s is still at work. These are its files as last stored.", run.Name)
	}
	return files, err
}

type meteredReader struct {
	io.Reader
	meter       *output.Meter
	done, total int64
}

func (r *meteredReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.done += int64(n)
	r.meter.Show(r.done, r.total)
	return n, err
}

// choose returns the part at a path with its submodules, or all of them if that is empty.
func choose(parts []*changes.Part, place string) ([]*changes.Part, error) {
	if place = strings.TrimSpace(place); place == "" {
		return parts, nil
	}
	i := slices.IndexFunc(parts, func(part *changes.Part) bool { return part.Path == path.Clean(place) })
	if i < 0 {
		return nil, fmt.Errorf("the run's workspace has no repository at %q. It has: %s", place, paths(parts))
	}
	return parts[i].WithSubmodules(parts), nil
}

func paths(parts []*changes.Part) string {
	var places []string
	for _, part := range parts {
		places = append(places, part.Path)
	}
	return fmt.Sprintf("%q", places)
}
