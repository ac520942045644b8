//go:build unix

package sandboxapi

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
)

// maxWarnings is more than one checkpoint gives.
const maxWarnings = 16

// UnmarshalJSON refuses an id that is no SHA-256, since ids reach the run's status unmasked.
func (s *Stored) UnmarshalJSON(data []byte) error {
	type unchecked Stored
	if err := json.Unmarshal(data, (*unchecked)(s)); err != nil {
		return err
	}
	if s.ID != "" && (len(s.ID) != 2*sha256.Size || strings.Trim(s.ID, "0123456789abcdef") != "") {
		return fmt.Errorf("%.80q is not the id of a checkpoint", s.ID)
	}
	s.Warnings = s.Warnings[:min(len(s.Warnings), maxWarnings)]
	return nil
}
