package viewerapi

import (
	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// outline returns what kind of entry it is and when it was made, with what began or ended a turn.
func outline(entry *pb.Entry) *pb.Entry {
	switch entry.GetKind().(type) {
	case *pb.Entry_Input, *pb.Entry_ToolResult, *pb.Entry_TurnEnded:
		entry = proto.CloneOf(entry)
		transcript.RewriteStrings(entry, func(role transcript.Role, text string) string {
			if role != transcript.Identifier {
				return ""
			}
			return text
		})
		return entry
	}
	bare, whole := &pb.Entry{Time: entry.GetTime()}, entry.ProtoReflect()
	if kind := whole.WhichOneof(whole.Descriptor().Oneofs().ByName("kind")); kind != nil {
		bare.ProtoReflect().Mutable(kind)
	}
	return bare
}
