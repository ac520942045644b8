package sandboxapi

import (
	"encoding/json"

	"google.golang.org/protobuf/proto"
)

// Proto carries a protobuf message, which may be nil, inside JSON.
type Proto[M proto.Message] struct{ Message M }

// MarshalJSON writes the message's binary form, or null.
func (p Proto[M]) MarshalJSON() ([]byte, error) {
	if !p.Message.ProtoReflect().IsValid() {
		return []byte("null"), nil
	}
	encoded, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, p.Message)
	if err != nil {
		return nil, err
	}
	return json.Marshal(encoded)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (p *Proto[M]) UnmarshalJSON(data []byte) error {
	var encoded []byte
	if err := json.Unmarshal(data, &encoded); err != nil || encoded == nil {
		return err
	}
	p.Message = p.Message.ProtoReflect().New().Interface().(M)
	return proto.Unmarshal(encoded, p.Message)
}
