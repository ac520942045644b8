package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"agentrun.dev/agentrun/internal/workspace/layout"
	"agentrun.dev/agentrun/internal/workspace/scan"
)

const largestPaths = 5

// ErrTooLarge says that the files are past what a checkpoint may hold.
var ErrTooLarge = errors.New("the workspace is too large for a checkpoint")

// fit returns what is to be stored of the files, or nil, with an error if that is not all.
func (k *Keeper) fit(snapshot *scan.Snapshot) (*scan.Snapshot, error) {
	excess := checkSize(snapshot, k.opts.MaxBytes)
	if excess == nil {
		return snapshot, nil
	}
	// Without the stored files' snapshot, it is not known what has grown.
	if !k.opts.KeepWhatFits || k.draft.snapshot == nil && k.draft.Tree != "" {
		return nil, excess
	}
	fitting, reverted := snapshot.Fit(k.draft.snapshot, cmp.Or(k.opts.MaxBytes, math.MaxInt64), layout.MaxNodes)
	if fitting == nil {
		return nil, excess
	}
	names := fmt.Sprintf("%q", reverted[:min(len(reverted), largestPaths)])
	if more := len(reverted) - largestPaths; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return fitting, fmt.Errorf("%w. All else is stored, but not the changes to %s", excess, names)
}

func checkSize(snapshot *scan.Snapshot, maxBytes int64) error {
	var excess string
	switch {
	case maxBytes > 0 && snapshot.Bytes() > maxBytes:
		excess = fmt.Sprintf("%s, and the limit is %s (the operator's --max-workspace-size)", FormatBytes(snapshot.Bytes()), FormatBytes(maxBytes))
	case snapshot.Nodes() > layout.MaxNodes:
		excess = fmt.Sprintf("%d files, and the limit is %d", snapshot.Nodes(), layout.MaxNodes)
	default:
		return nil
	}
	var largest []string
	for _, usage := range snapshot.Largest(largestPaths) {
		amount := FormatBytes(usage.Bytes)
		if usage.Nodes > 1 {
			amount += fmt.Sprintf(" in %d files", usage.Nodes)
		}
		largest = append(largest, fmt.Sprintf("%q (%s)", usage.Path, amount))
	}
	return fmt.Errorf("%w: it holds %s. Its largest paths are %s. Delete what is not needed, or have git ignore it",
		ErrTooLarge, excess, strings.Join(largest, ", "))
}

// CheckGrowth refuses to add more to the workspace than all of it may hold.
func (k *Keeper) CheckGrowth(bytes int64) error {
	if limit := k.opts.MaxBytes; limit > 0 && bytes > limit {
		return fmt.Errorf("%w: the changes hold %s, and the limit is %s", ErrTooLarge, FormatBytes(bytes), FormatBytes(limit))
	}
	return nil
}

// FormatBytes returns a size for people.
func FormatBytes(bytes int64) string {
	switch {
	case bytes >= 1<<30:
		return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
	case bytes >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	case bytes >= 1<<10:
		return fmt.Sprintf("%.1f KiB", float64(bytes)/(1<<10))
	default:
		return fmt.Sprintf("%d B", bytes)
	}
}
