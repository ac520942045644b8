package transcript

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// MaxEntryBytes bounds an encoded entry, so that any entry fits a segment.
const MaxEntryBytes = 4 << 20

// ErrTooLarge means that an entry cannot be cut down to MaxEntryBytes.
var ErrTooLarge = errors.New("a transcript entry is too large")

// Fit makes an entry storable, in place: its strings become valid UTF-8, and the
// longest lose their middles if need be. It fails if that is not enough.
func Fit(entry *pb.Entry) error {
	RewriteStrings(entry, func(_ Role, s string) string { return plaintext.Valid(s) })
	const shortest = 1 << 10
	for limit := MaxEntryBytes / 2; proto.Size(entry) > MaxEntryBytes; limit /= 2 {
		if limit < shortest {
			return fmt.Errorf("%w: %d bytes, where the limit is %d", ErrTooLarge, proto.Size(entry), MaxEntryBytes)
		}
		RewriteStrings(entry, func(_ Role, s string) string { return plaintext.Shorten(s, limit) })
	}
	return nil
}
