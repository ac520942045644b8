package browser

import "context"

// Browser is a running Chromium or Firefox.
type Browser interface {
	// NewProfile opens a tab that shares no storage with others. console gets its log, and is told which entries are faults.
	NewProfile(ctx context.Context, console func(text string, fault bool)) (Tab, error)
	Close()
}

// Tab is a page, used as a person would use it.
type Tab interface {
	Navigate(ctx context.Context, address string) error
	// OpenBeside loads an address in another tab of the same profile.
	OpenBeside(ctx context.Context, address string) error
	// Evaluate returns the value of an expression as JSON.
	Evaluate(ctx context.Context, expression string) (string, error)
	// Press presses one key: a character, "\r" or Escape.
	Press(ctx context.Context, key string) error
	// Click moves the mouse to a place, and clicks there so many times.
	Click(ctx context.Context, x, y float64, times int) error
	// Choose picks files in the input that a selector matches.
	Choose(ctx context.Context, selector string, files ...string) error
	Resize(ctx context.Context, width, height int) error
	// Screenshot returns a PNG.
	Screenshot(ctx context.Context) ([]byte, error)
	Close()
}

// Escape is that key, for Press.
const Escape = "\x1b"

func asJSON(expression string) string { return "JSON.stringify((" + expression + ") ?? null)" }
