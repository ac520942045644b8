package gitproxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentrun.dev/agentrun/internal/protocol/pktline"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	maxUpdates      = 1000
	maxCommandBytes = 1 << 20
	maxRefBytes     = 1024
)

var (
	shallowLine = regexp.MustCompile(`^shallow ([0-9a-f]{40}|[0-9a-f]{64})$`)
	updateLine  = regexp.MustCompile(`^([0-9a-f]{40}) ([0-9a-f]{40}) (refs/.+)$|^([0-9a-f]{64}) ([0-9a-f]{64}) (refs/.+)$`)
	// badRef finds what git-check-ref-format refuses, apart from control characters.
	badRef = regexp.MustCompile(`[ ~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$`)
)

// harmlessCapabilities change how a push travels, and not what it does.
var harmlessCapabilities = []string{
	"report-status", "report-status-v2", "side-band-64k", "quiet", "atomic", "ofs-delta", "delete-refs", "object-format", "agent", "session-id",
}

// commands is what precedes a push's pack.
type commands struct {
	updates      []*pb.Push_Update
	capabilities []string
	// packets is all of it, as the host is to get it.
	packets []byte
}

// readCommands accepts only what git itself would send, so that no host can read it in another way.
func readCommands(r io.Reader) (*commands, error) {
	c := &commands{}
	for {
		packet, err := pktline.Read(r)
		if err != nil {
			return nil, err
		}
		if packet == nil {
			c.packets = append(c.packets, pktline.Flush...)
			return c, nil
		}
		c.packets = pktline.Append(c.packets, string(packet))
		if len(c.updates) == maxUpdates || len(c.packets) > maxCommandBytes {
			return nil, fmt.Errorf("a push may have %d refs, in %d MiB of commands", maxUpdates, maxCommandBytes>>20)
		}
		if err := c.add(strings.TrimSuffix(string(packet), "\n")); err != nil {
			return nil, err
		}
	}
}

func (c *commands) add(line string) error {
	if len(c.updates) == 0 {
		if shallowLine.MatchString(line) {
			return nil
		}
		var capabilities string
		line, capabilities, _ = strings.Cut(line, "\x00")
		if strings.ContainsFunc(capabilities, unicode.IsControl) {
			return errors.New("the capabilities hold a control character")
		}
		c.capabilities = strings.Fields(capabilities)
	}
	if line == "push-cert" {
		return errors.New("signed pushes are not served")
	}
	fields := slices.DeleteFunc(updateLine.FindStringSubmatch(line), func(field string) bool { return field == "" })
	if len(fields) == 0 || !isRefName(fields[3]) {
		return fmt.Errorf("%.200q is not an update of a ref", line)
	}
	c.updates = append(c.updates, &pb.Push_Update{Old: fields[1], New: fields[2], Name: fields[3]})
	return nil
}

func isRefName(name string) bool {
	return len(name) <= maxRefBytes && utf8.ValidString(name) && !badRef.MatchString(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}

// objection returns why the push cannot go as it is, whatever its refs, or nothing.
func (c *commands) objection() string {
	for _, capability := range c.capabilities {
		switch name, _, _ := strings.Cut(capability, "="); {
		case name == "push-options":
			return "push options are not passed on, since forges take them as calls of their API"
		case !slices.Contains(harmlessCapabilities, name):
			return fmt.Sprintf("the capability %.50q is not served", name)
		}
	}
	return ""
}

// hasPack reports whether a pack follows, which it does unless every ref is deleted.
func (c *commands) hasPack() bool {
	return slices.ContainsFunc(c.updates, func(update *pb.Push_Update) bool { return !isZero(update.GetNew()) })
}

// UnlessZero returns an object's id, or nothing for the zeros that stand for none.
func UnlessZero(id string) string {
	if isZero(id) {
		return ""
	}
	return id
}

func isZero(id string) bool { return strings.Trim(id, "0") == "" }

// report refuses each update for its reason, which git shows as "remote rejected".
func (c *commands) report(reasons []string) []byte {
	status := pktline.Append(nil, "unpack ok\n")
	for i, update := range c.updates {
		status = pktline.Append(status, fmt.Sprintf("ng %s %.2000s\n", update.GetName(), strings.Join(strings.Fields(reasons[i]), " ")))
	}
	status = append(status, pktline.Flush...)
	if !slices.Contains(c.capabilities, "side-band-64k") {
		return status
	}
	var banded bytes.Buffer
	_, _ = pktline.NewMux(&banded).Band(pktline.Data).Write(status)
	return append(banded.Bytes(), pktline.Flush...)
}
