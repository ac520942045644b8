package modelserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
)

// object is a JSON object that the server sends.
type object = map[string]any

// eventStream writes server-sent events.
type eventStream struct {
	w       http.ResponseWriter
	request *Request
}

// event sends fields as an event of the given type.
func (s *eventStream) event(kind string, fields object) {
	fields["type"] = kind
	_, _ = fmt.Fprintf(s.w, "event: %s\n", kind)
	s.data(JSON(fields))
}

func (s *eventStream) data(data string) { _, _ = fmt.Fprintf(s.w, "data: %s\n\n", data) }

// interrupt flushes what was sent and acts out fault. It reports whether the
// stream is over.
func (s *eventStream) interrupt(fault Fault, sendOverloaded func()) bool {
	_ = http.NewResponseController(s.w).Flush()
	switch fault {
	case Disconnect:
		panic(http.ErrAbortHandler)
	case Stall:
		<-s.request.ctx.Done()
	case Overloaded:
		sendOverloaded()
	case NoFault, EndEarly:
	}
	return fault != NoFault
}

// deltas splits text in two, so that a client has to put it together.
func deltas(text string) []string {
	runes := []rune(text)
	halves := []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
	return slices.DeleteFunc(halves, func(half string) bool { return half == "" })
}

// content is what every API takes either as a string or as a list of parts.
type content[T any] []T

// UnmarshalJSON reads a string as one part of type text.
func (c *content[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = fmt.Appendf(nil, `[{"type":"text","text":%s}]`, data)
	}
	return json.Unmarshal(data, (*[]T)(c))
}

// textPart is a text, or an image in the form of any API.
type textPart struct {
	Text     string
	Source   struct{ Data string }
	ImageURL json.RawMessage `json:"image_url"`
}

var base64InURL = regexp.MustCompile(`"data:image/\w+;base64,([^"]+)"`)

func (p textPart) image() string {
	if match := base64InURL.FindSubmatch(p.ImageURL); match != nil {
		return string(match[1])
	}
	return p.Source.Data
}

func images(parts []textPart) []string {
	var all []string
	for _, part := range parts {
		if image := part.image(); image != "" {
			all = append(all, image)
		}
	}
	return all
}

func texts(parts []textPart) []string {
	var all []string
	for _, part := range parts {
		if part.image() == "" {
			all = append(all, part.Text)
		}
	}
	return all
}
