package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// What runs prepare for each other stands beside the namespace's runs, as prepared/<key>/<generation>/.
// Each generation is an owner with blobs, and with these records, written in this order.
const (
	preparedFolder = "prepared"
	leaseRecord    = "lease"
	// usersFolder names the trees whose checkpoints may build on it. Each of those names it in its
	// own usesFolder, which goes when the tree's data does.
	usersFolder = "users"
	usesFolder  = "uses"
	readyRecord = "ready"
)

var generationID = regexp.MustCompile(`^([0-9a-f]{64})\.([1-9][0-9]{0,8})$`)

// Generation is one attempt at preparing what a key stands for.
type Generation struct {
	Namespace, Key string
	Number         int
}

// ParseGeneration is the reverse of ID.
func ParseGeneration(namespace, id string) (Generation, bool) {
	match := generationID.FindStringSubmatch(id)
	if match == nil {
		return Generation{}, false
	}
	number, _ := strconv.Atoi(match[2])
	return Generation{Namespace: namespace, Key: match[1], Number: number}, true
}

// ID names a generation within its namespace.
func (g Generation) ID() string { return fmt.Sprintf("%s.%d", g.Key, g.Number) }

func (g Generation) owner() Owner {
	return Owner{Namespace: g.Namespace, UID: types.UID(path.Join(preparedFolder, g.Key, strconv.Itoa(g.Number)))}
}

// GenerationState is what is stored of a generation. A record that is missing or damaged is nil.
type GenerationState struct {
	Lease    *pb.PreparedLease
	Prepared *pb.Prepared
	// Since is when the later of the two was stored.
	Since time.Time
}

// Generations lists those of a key, or with an empty key, all of a namespace.
func (s *Store) Generations(ctx context.Context, namespace, key string) ([]Generation, error) {
	names, err := listNames[string](ctx, s.bucket, s.key(Owner{Namespace: namespace, UID: preparedFolder}, key))
	var found []Generation
	for _, name := range names {
		if key == "" && err == nil {
			var more []Generation
			more, err = s.Generations(ctx, namespace, name)
			found = append(found, more...)
		} else if generation, ok := ParseGeneration(namespace, key+"."+name); ok {
			found = append(found, generation)
		}
	}
	return found, err
}

// ReadGeneration returns how far a generation has got.
func (s *Store) ReadGeneration(ctx context.Context, g Generation) (state GenerationState, err error) {
	items, err := list(ctx, s.bucket, s.key(g.owner()))
	for _, item := range items {
		var readErr error
		switch item.Name {
		case leaseRecord:
			lease := &pb.PreparedLease{}
			if readErr = s.readMessage(ctx, s.key(g.owner(), leaseRecord), lease); readErr == nil {
				state.Lease, state.Since = lease, item.Modified
			}
		case readyRecord:
			prepared := &pb.Prepared{}
			if readErr = s.readMessage(ctx, s.key(g.owner(), readyRecord), prepared); readErr == nil {
				state.Prepared, state.Since = prepared, item.Modified
			}
		}
		if readErr != nil && !errors.Is(readErr, ErrDamaged) {
			return state, readErr
		}
	}
	return state, err
}

// TakeLease reports whether the caller is the one that begins a generation.
func (s *Store) TakeLease(ctx context.Context, g Generation, lease *pb.PreparedLease) (bool, error) {
	err := s.createMessage(ctx, s.key(g.owner(), leaseRecord), lease)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

// UsePrepared lets a tree read a generation's blobs for as long as it has data. It returns nil
// if the generation has been retired. Since the tree is named before that is checked, and
// RemoveUnused looks for users after retiring, one of the two sees the other.
func (s *Store) UsePrepared(ctx context.Context, tree Owner, g Generation) (*pb.Prepared, error) {
	if err := s.addUser(ctx, tree, g); err != nil {
		return nil, err
	}
	state, err := s.ReadGeneration(ctx, g)
	return state.Prepared, err
}

func (s *Store) addUser(ctx context.Context, tree Owner, g Generation) error {
	if err := ignoreExisting(s.createRecord(ctx, s.key(tree, usesFolder, g.ID()), nil)); err != nil {
		return err
	}
	return ignoreExisting(s.createRecord(ctx, s.key(g.owner(), usersFolder, string(tree.UID)), nil))
}

// SharePrepared moves the blobs of what a tree has prepared into a generation, and makes that ready.
// It can be repeated after a crash at any point.
func (s *Store) SharePrepared(ctx context.Context, tree Owner, g Generation, prepared *pb.Prepared) error {
	var blobs []string
	if layer := prepared.GetLayer(); layer != nil {
		blobs = append(blobs, layer.GetBlob())
	}
	if checkpoint := prepared.GetCheckpoint(); checkpoint != "" {
		manifest, err := s.Manifest(ctx, tree, checkpoint)
		if err != nil {
			return err
		}
		blobs = append(append(blobs, checkpoint), BlobsOf(manifest)...)
	}
	if err := s.addUser(ctx, tree, g); err != nil {
		return err
	}
	for _, id := range blobs {
		if err := s.duplicateBlob(ctx, tree, g.owner(), id); errors.Is(err, ErrFull) {
			// The tree keeps its own, and goes on.
			prepared, blobs = &pb.Prepared{}, nil
			break
		} else if err != nil {
			return err
		}
	}
	if err := ignoreExisting(s.createMessage(ctx, s.key(g.owner(), readyRecord), prepared)); err != nil {
		return err
	}
	return s.RemoveBlobs(ctx, tree, blobs)
}

// Retire keeps a generation from getting new users, or anyone from waiting for it. Its blobs stay.
func (s *Store) Retire(ctx context.Context, g Generation) error {
	if err := s.removeObject(ctx, s.key(g.owner(), leaseRecord)); err != nil {
		return err
	}
	return s.removeObject(ctx, s.key(g.owner(), readyRecord))
}

// RemoveUnused removes a generation, unless a tree that still has data builds on it.
func (s *Store) RemoveUnused(ctx context.Context, g Generation) error {
	if used, err := s.isUsed(ctx, g); used || err != nil {
		return err
	}
	if err := s.Retire(ctx, g); err != nil {
		return err
	}
	if used, err := s.isUsed(ctx, g); used || err != nil {
		return err
	}
	return s.bucket.RemoveAll(ctx, s.key(g.owner()))
}

func (s *Store) isUsed(ctx context.Context, g Generation) (bool, error) {
	users, err := listNames[types.UID](ctx, s.bucket, s.key(g.owner(), usersFolder))
	for _, user := range users {
		// Even a damaged record says that the tree is there.
		_, err := s.readRecord(ctx, s.key(Owner{Namespace: g.Namespace, UID: user}, usesFolder, g.ID()))
		if err == nil || errors.Is(err, ErrDamaged) && !IsMissing(err) {
			return true, nil
		} else if !IsMissing(err) {
			return false, err
		}
	}
	return false, err
}

// sharedOwners returns the generations whose blobs a tree reads as its own.
func (s *Store) sharedOwners(ctx context.Context, tree Owner) ([]Owner, error) {
	if strings.HasPrefix(string(tree.UID), preparedFolder) {
		return nil, nil
	}
	ids, err := listNames[string](ctx, s.bucket, s.key(tree, usesFolder))
	var owners []Owner
	for _, id := range ids {
		if g, ok := ParseGeneration(tree.Namespace, id); ok {
			owners = append(owners, g.owner())
		}
	}
	return owners, err
}

// How long each state of a generation holds.
const (
	// A clone that is older would leave each run much to fetch, and to store.
	cloneLifetime   = 24 * time.Hour
	installLifetime = 7 * 24 * time.Hour
	// leaseLifetime also bounds how long it is known that something cannot be shared.
	leaseLifetime = time.Hour
)

// Shared reports whether a generation has something for other runs.
func (g GenerationState) Shared() bool {
	return g.Prepared.GetCheckpoint() != "" || g.Prepared.GetLayer() != nil
}

// Expired reports whether it is time for the next generation. One without records always has.
func (g GenerationState) Expired(now time.Time) bool {
	lifetime := leaseLifetime
	if g.Prepared.GetCheckpoint() != "" {
		lifetime = cloneLifetime
	} else if g.Shared() {
		lifetime = installLifetime
	}
	return now.After(g.Since.Add(lifetime))
}
