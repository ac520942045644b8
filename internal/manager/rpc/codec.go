package rpc

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxParts bounds the messages inside one request or segment. An empty one takes
// two bytes to send, and fifty times that to hold.
const maxParts = 100_000

var errTooManyParts = fmt.Errorf("the message has more than %d parts", maxParts)

// boundedCodec is the protobuf codec, with Decode's bound.
type boundedCodec struct{}

// Bounded has a handler decode with Decode. It goes with RequireBinary.
func Bounded() connect.HandlerOption {
	// Compression would let a small request cost much.
	return connect.WithHandlerOptions(connect.WithCodec(boundedCodec{}), connect.WithCompression("gzip", nil, nil))
}

// RequireBinary refuses JSON, which Connect also takes, and which would get round Decode's bound.
func RequireBinary(request *http.Request) error {
	if !strings.HasSuffix(request.Header.Get("Content-Type"), boundedCodec{}.Name()) {
		return connect.NewError(connect.CodeInvalidArgument, errors.New("this protocol is binary protobuf"))
	}
	return nil
}

func (boundedCodec) Name() string { return "proto" }

func (boundedCodec) Marshal(message any) ([]byte, error) {
	return proto.Marshal(message.(proto.Message))
}

// MarshalAppend lets Connect use its buffers again, so that a large download makes no garbage.
func (boundedCodec) MarshalAppend(buffer []byte, message any) ([]byte, error) {
	return proto.MarshalOptions{}.MarshalAppend(buffer, message.(proto.Message))
}

func (boundedCodec) Unmarshal(data []byte, message any) error {
	return Decode(data, message.(proto.Message))
}

// Decode is proto.Unmarshal for what a caller has sent.
func Decode(data []byte, message proto.Message) error {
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
