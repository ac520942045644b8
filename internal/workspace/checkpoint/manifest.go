package checkpoint

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/workspace/gitcmd"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	formatVersion = 2
	// maxPacks bounds the work of a restore, however many checkpoints came before.
	maxPacks = 16
	// slackBytes is how much dead weight a chain may carry, however small the files.
	slackBytes = 8 << 20
)

var (
	// ErrDamaged says that a checkpoint is missing, corrupt or hostile.
	ErrDamaged = errors.New("damaged checkpoint")
	// ErrNewerFormat says that a later version of the worker wrote a checkpoint.
	ErrNewerFormat = errors.New("checkpoint of a newer format")
)

func damaged(cause error) error { return fmt.Errorf("%w: %w", ErrDamaged, cause) }

func parseManifest(data []byte) (*pb.CheckpointManifest, error) {
	manifest := &pb.CheckpointManifest{}
	if err := proto.Unmarshal(data, manifest); err != nil {
		return nil, damaged(err)
	}
	if version := manifest.GetFormatVersion(); version > formatVersion {
		return nil, fmt.Errorf("%w: it has version %d and this worker reads up to %d, so upgrade agentrun", ErrNewerFormat, version, formatVersion)
	}
	// Ids become git's arguments and commands, so nothing else may pass for one.
	valid := manifest.GetFormatVersion() > 0 && gitcmd.IsID(manifest.GetTree()) &&
		len(manifest.GetPacks()) > 0 && len(manifest.GetPacks()) <= maxPacks
	for _, pack := range manifest.GetPacks() {
		valid = valid && isBlobID(pack.GetBlob()) && gitcmd.IsID(pack.GetCommit()) && len(pack.GetNested()) <= maxNested
	}
	if !valid {
		return nil, damaged(errors.New("its manifest is invalid"))
	}
	return manifest, nil
}

// versionFor returns the lowest version whose readers can restore a chain.
func versionFor(packs []*pb.CheckpointManifest_Pack) uint32 {
	if slices.ContainsFunc(packs, func(pack *pb.CheckpointManifest_Pack) bool { return len(pack.GetNested()) > 0 }) {
		return 2
	}
	return 1
}

func isBlobID(text string) bool {
	return len(text) == 2*sha256.Size && strings.Trim(text, "0123456789abcdef") == ""
}

// packsToKeep returns the start of a chain on which the next pack builds. That
// pack takes in what the others held, so those are chosen to be light: a large
// pack, such as a child's repository, is replaced only once what came after it
// weighs half as much, or once most of the chain holds deleted files.
func packsToKeep(packs []*pb.CheckpointManifest_Pack, fileBytes int64) []*pb.CheckpointManifest_Pack {
	total := chainBytes(packs)
	if total > 2*fileBytes+slackBytes {
		return nil
	}
	if len(packs) < maxPacks {
		return packs
	}
	later := total
	for i, pack := range packs[:maxPacks-1] {
		if later -= pack.GetSize(); pack.GetSize() <= 2*later {
			return packs[:i:i]
		}
	}
	return packs[: maxPacks-1 : maxPacks-1]
}

func chainBytes(packs []*pb.CheckpointManifest_Pack) (total int64) {
	for _, pack := range packs {
		total += pack.GetSize()
	}
	return total
}

// lastCommit is empty for an empty chain.
func lastCommit(packs []*pb.CheckpointManifest_Pack) string {
	if len(packs) == 0 {
		return ""
	}
	return packs[len(packs)-1].GetCommit()
}
