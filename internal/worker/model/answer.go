package model

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// TextBlock returns a block of text.
func TextBlock(text string) *pb.ModelResponse_Block {
	return &pb.ModelResponse_Block{Kind: &pb.ModelResponse_Block_Text{Text: text}}
}

// UseBlock returns a block that asks for a tool.
func UseBlock(use *pb.ToolUse) *pb.ModelResponse_Block {
	return &pb.ModelResponse_Block{Kind: &pb.ModelResponse_Block_ToolUse{ToolUse: use}}
}

func opaqueBlock(data string) *pb.ModelResponse_Block {
	return &pb.ModelResponse_Block{Kind: &pb.ModelResponse_Block_Opaque{Opaque: []byte(data)}}
}

// IsOpaque reports whether only the provider understands a block.
func IsOpaque(block *pb.ModelResponse_Block) bool { return block.GetOpaque() != nil }

// ReasoningIsBound reports whether an answer's reasoning is good only after the very
// messages that it followed. In Chat Completions it is not, and DeepSeek and Gemini
// refuse a tool call that comes back without it.
func ReasoningIsBound(answer *pb.ModelResponse) bool { return answer.GetApi() != chatName }

// Replay returns an answer as a message that a provider will take back, or nil
// if nothing of it is left.
func Replay(answer *pb.ModelResponse, withReasoning bool) *Message {
	blocks := slices.DeleteFunc(slices.Clone(answer.GetBlocks()), func(block *pb.ModelResponse_Block) bool {
		if IsOpaque(block) {
			return !withReasoning
		}
		return block.GetToolUse() == nil && strings.TrimSpace(block.GetText()) == ""
	})
	blocks = trimReasoning(blocks)
	if len(blocks) == 0 || answer.GetStop() == pb.ModelResponse_STOP_REFUSED {
		return nil
	}
	return &Message{Answer: &pb.ModelResponse{Api: answer.GetApi(), Blocks: blocks}}
}

// trimReasoning drops the reasoning at the end, which is refused with nothing after it.
func trimReasoning(blocks []*pb.ModelResponse_Block) []*pb.ModelResponse_Block {
	for len(blocks) > 0 && IsOpaque(blocks[len(blocks)-1]) {
		blocks = blocks[:len(blocks)-1]
	}
	return blocks
}

// blocksFor returns an answer's blocks without what only another API understands.
func blocksFor(api string, answer *pb.ModelResponse) []*pb.ModelResponse_Block {
	if answer.GetApi() == api {
		return answer.GetBlocks()
	}
	var blocks []*pb.ModelResponse_Block
	for _, block := range answer.GetBlocks() {
		if !IsOpaque(block) {
			blocks = append(blocks, &pb.ModelResponse_Block{Kind: block.GetKind()})
		}
	}
	return blocks
}

// markCut drops the block that was being written, unless it is text: a tool use
// may look whole and still lack its last arguments.
func markCut(answer *pb.ModelResponse) {
	answer.Stop = pb.ModelResponse_STOP_TOKEN_LIMIT
	if n := len(answer.Blocks); n > 0 && answer.Blocks[n-1].GetText() == "" {
		answer.Blocks = answer.Blocks[:n-1]
	}
}

func markRefused(answer *pb.ModelResponse, explanation string) {
	answer.Stop = pb.ModelResponse_STOP_REFUSED
	answer.Blocks = []*pb.ModelResponse_Block{TextBlock(explanation)}
}

// usageOf returns one call's usage. Servers that count nothing send zeros or no
// numbers at all, and a real request always has input.
func usageOf(uncachedInput, cacheRead, output int64) *pb.Usage {
	if uncachedInput+cacheRead <= 0 {
		return &pb.Usage{ModelCalls: 1}
	}
	return &pb.Usage{
		ModelCalls:      1,
		InputTokens:     proto.Int64(max(uncachedInput, 0)),
		CacheReadTokens: proto.Int64(max(cacheRead, 0)),
		OutputTokens:    proto.Int64(max(output, 0)),
	}
}
