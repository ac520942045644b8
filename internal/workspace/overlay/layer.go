package overlay

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"agentrun.dev/agentrun/internal/workspace/scan"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// upload stores a change as a layer. It also returns the files that it had to leave out.
func (k *Keeper) upload(ctx context.Context, change change, now listing) (_ *pb.Overlay_Layer, leftOut []string, err error) {
	file, err := os.Create(filepath.Join(k.StateDir, "layer"))
	if err != nil {
		return nil, nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	folders := map[string]bool{}
	if err := writeLayer(file, func(archive *tar.Writer) error {
		for _, key := range change.removed {
			if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: key, PAXRecords: map[string]string{removedRecord: "1"}}); err != nil {
				return err
			}
		}
		for _, key := range change.put {
			write, err := k.read(ctx, key, now[key].Mode)
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case scan.IsGone(err):
			case err != nil:
				leftOut = append(leftOut, fmt.Sprintf("%s (%v)", k.show(key), withoutPath(err)))
				// So the next Save tries it again, and names it again.
				delete(now, key)
			default:
				if err := write(archive); err != nil {
					return err
				}
				if name, ok := strings.CutPrefix(now[key].Folder, workspaceRoot+"/"); ok {
					folders[strings.ToValidUTF8(name, "?")] = true
				}
			}
		}
		return nil
	}); err != nil {
		return nil, nil, err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, nil, err
	}
	blob, err := k.Blobs.Put(ctx, io.NewSectionReader(file, 0, size))
	return &pb.Overlay_Layer{Blob: blob, Size: size, IgnoredPaths: shorten(slices.Sorted(maps.Keys(folders)))}, leftOut, err
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// read opens a file. Its error concerns only that file, and the error of write the whole layer.
func (k *Keeper) read(ctx context.Context, key string, mode fs.FileMode) (write func(*tar.Writer) error, err error) {
	root, name := k.locate(key)
	header := &tar.Header{Typeflag: tar.TypeDir, Name: key, Mode: int64(mode.Perm()), Format: tar.FormatPAX}
	if !mode.IsRegular() {
		if !mode.IsDir() {
			header.Typeflag = tar.TypeSymlink
			header.Linkname, err = os.Readlink(filepath.Join(root, name))
		}
		return func(archive *tar.Writer) error { return archive.WriteHeader(header) }, err
	}
	// By now the name may stand for a link, or for a pipe that would block.
	file, err := os.OpenFile(filepath.Join(root, name), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, statErr := file.Stat()
	masked, changed, err := k.Checkpoints.WithoutCredentials(ctx, root, name, file)
	if statErr != nil || err != nil {
		_ = file.Close()
		return nil, errors.Join(statErr, err)
	}
	// Python and make go by modification times.
	header.Typeflag, header.Size, header.ModTime = tar.TypeReg, info.Size(), info.ModTime()
	var content io.Reader = io.NewSectionReader(file, 0, info.Size())
	if changed {
		content, header.Size = strings.NewReader(masked), int64(len(masked))
	}
	return func(archive *tar.Writer) error {
		defer file.Close()
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		// A file that shrinks meanwhile is filled up. Its stamp has changed, so the next layer has it again.
		_, err := io.CopyN(archive, io.MultiReader(content, zeros{}), header.Size)
		return err
	}, nil
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
