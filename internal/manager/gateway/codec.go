package gateway

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxParts bounds the messages inside one request or segment. An empty one takes
// two bytes to send, and fifty times that to hold.
const maxParts = 100_000

var errTooManyParts = fmt.Errorf("the message has more than %d parts", maxParts)

// boundedCodec is the protobuf codec, with decode's bound.
type boundedCodec struct{}

func (boundedCodec) Name() string { return "proto" }

func (boundedCodec) Marshal(message any) ([]byte, error) {
	return proto.Marshal(message.(proto.Message))
}

func (boundedCodec) Unmarshal(data []byte, message any) error {
	return decode(data, message.(proto.Message))
}

// decode is proto.Unmarshal for what a pod has sent.
func decode(data []byte, message proto.Message) error {
	if countParts(data, message.ProtoReflect().Descriptor()) > maxParts {
		return errTooManyParts
	}
	return proto.Unmarshal(data, message)
}

// countParts stops at anything malformed, which Unmarshal then refuses.
func countParts(data []byte, kind protoreflect.MessageDescriptor) int {
	parts := 1
	for len(data) > 0 && parts <= maxParts {
		number, wireType, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		if field := kind.Fields().ByNumber(number); field != nil && field.Message() != nil && wireType == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(data)
			part, _ := protowire.ConsumeBytes(data[tagSize:])
			parts += countParts(part, field.Message())
		}
		data = data[size:]
	}
	return parts
}
