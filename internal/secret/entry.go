package secret

import (
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Entry returns a masked copy of entry. Identifiers and opaque bytes are kept as
// they are, since a provider would refuse them changed.
func (m *Masker) Entry(entry *pb.Entry) *pb.Entry {
	entry = proto.CloneOf(entry)
	transcript.RewriteStrings(entry, func(role transcript.Role, s string) string {
		switch role {
		case transcript.Text:
			return m.Mask(s)
		case transcript.Arguments:
			return m.JSON(s)
		case transcript.Identifier:
		}
		return s
	})
	return entry
}

// JSON masks the strings and numbers of a JSON document, however they are
// escaped, and changes no other byte. Anything else it masks as text.
func (m *Masker) JSON(document string) string {
	if len(m.current()) == 0 || !json.Valid([]byte(document)) {
		return m.Mask(document)
	}
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	var out strings.Builder
	for {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			return out.String() + document[start:]
		}
		source := document[start:decoder.InputOffset()]
		value := scalarText(token)
		if masked := m.Mask(value); masked != value {
			literal := strings.TrimLeft(source, " \t\r\n,:")
			source = strings.TrimSuffix(source, literal) + plaintext.JSON(masked)
		}
		out.WriteString(source)
	}
}

func scalarText(token json.Token) string {
	switch value := token.(type) {
	case string:
		return value
	case json.Number:
		return value.String()
	default:
		return ""
	}
}
