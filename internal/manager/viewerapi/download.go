package viewerapi

import (
	"bufio"
	"context"
	"errors"
	"slices"

	"connectrpc.com/connect"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/rpc"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

type downloadStream = connect.ServerStream[pb.DownloadResponse]

func (s snapshots) Download(ctx context.Context, request *connect.Request[pb.DownloadRequest], stream *downloadStream) error {
	run, err := s.open(ctx, request.Msg.GetRun(), viewerenv.Snapshot)
	if err != nil {
		return err
	}
	err = s.send(ctx, run, request.Msg.GetHavePacks(), stream)
	if store.IsMissing(err) {
		if now, _ := s.Runs.Lookup(ctx, client.ObjectKeyFromObject(run)); now != nil && agentrun.LatestCheckpoint(now) != agentrun.LatestCheckpoint(run) {
			return connect.NewError(connect.CodeUnavailable, errors.New("the run's files changed during the download: try again"))
		}
	}
	return rpc.WithCode(ctx, err)
}

func (s snapshots) send(ctx context.Context, run *v1.AgentRun, have []string, stream *downloadStream) error {
	tree := store.Owner{Namespace: run.Namespace, UID: agentrun.TreeUID(run)}
	header := &pb.DownloadResponse_Header{}
	add := func(checkpoint string) (gitTree string, err error) {
		if checkpoint == "" {
			return "", nil
		}
		manifest, err := s.Store.Manifest(ctx, tree, checkpoint)
		for _, pack := range manifest.GetPacks() {
			if !slices.ContainsFunc(header.GetPacks(), func(known *pb.CheckpointManifest_Pack) bool { return known.GetBlob() == pack.GetBlob() }) {
				header.Packs = append(header.Packs, pack)
			}
		}
		return manifest.GetTree(), err
	}
	var err error
	if header.BaseTree, err = add(run.Status.Ledger.BaseCheckpoint); err != nil {
		return err
	}
	if header.Tree, err = add(agentrun.LatestCheckpoint(run)); err != nil {
		return err
	}
	if err := stream.Send(&pb.DownloadResponse{Part: &pb.DownloadResponse_Header_{Header: header}}); err != nil {
		return err
	}
	data := bufio.NewWriterSize(dataWriter{stream}, workerenv.BlobChunkBytes)
	for _, pack := range header.GetPacks() {
		if slices.Contains(have, pack.GetBlob()) {
			continue
		}
		if err := s.Store.CopyBlob(ctx, tree, pack.GetBlob(), data); err != nil {
			return err
		}
	}
	return data.Flush()
}

type dataWriter struct{ stream *downloadStream }

func (w dataWriter) Write(p []byte) (int, error) {
	return len(p), w.stream.Send(&pb.DownloadResponse{Part: &pb.DownloadResponse_Data{Data: p}})
}
