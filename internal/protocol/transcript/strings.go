// Package transcript reads, checks and displays the entries of a transcript. It
// does no I/O of its own.
package transcript

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Role says what a string in an entry is for.
type Role int

const (
	// Text is for people and models to read.
	Text Role = iota
	// Arguments are a tool's, as JSON that may be malformed.
	Arguments
	// Identifier is matched against other strings.
	Identifier
)

// RewriteStrings replaces each string of an entry, or of a part of one, in place.
// It goes by reflection so that a field added later is not missed.
func RewriteStrings(message proto.Message, rewrite func(Role, string) string) {
	m := message.ProtoReflect()
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		visit := func(value protoreflect.Value) protoreflect.Value {
			if field.Kind() == protoreflect.StringKind {
				return protoreflect.ValueOfString(rewrite(roleOf(field.Name()), value.String()))
			}
			if field.Kind() == protoreflect.MessageKind {
				RewriteStrings(value.Message().Interface(), rewrite)
			}
			return value
		}
		if !field.IsList() {
			m.Set(field, visit(value))
			return true
		}
		list := value.List()
		for i := range list.Len() {
			list.Set(i, visit(list.Get(i)))
		}
		return true
	})
}

func roleOf(field protoreflect.Name) Role {
	switch field {
	case "arguments":
		return Arguments
	case "id", "call_id", "name", "api", "from", "phase", "reason", "pod_name":
		return Identifier
	default:
		return Text
	}
}
