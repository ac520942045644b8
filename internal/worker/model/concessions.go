package model

import (
	"crypto/sha256"
	"encoding/base32"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// concessions are changes to a conversation that some servers demand and others
// refuse. No setting names them: a client finds those that its server needs by
// trying them on a refused request, which costs nothing, and keeps the ones that work.
type concessions struct {
	// bridge puts an answer between tool results and a user's message, for Mistral.
	bridge bool
	// shortIDs gives each tool use an id of nine letters and digits, for Mistral.
	shortIDs bool
	// fillReasoning gives reasoning_content to the answers that have none, for DeepSeek.
	fillReasoning bool
	dropReasoning bool
	// lastHidden is left out with all images before it. Later ones are still tried,
	// since the server may have refused one image and not images as such.
	lastHidden *pb.Image
}

const (
	// ShortIDLength suits the strictest servers.
	ShortIDLength = 9
	bridgeText    = "Noted."
	hiddenImage   = "\n[You were not shown the image: your model's server refused it. Do not guess what it shows.]"
)

var mentionsID = regexp.MustCompile(`(?i)(\b|_)ids?\b`)

// alternatives returns what is worth trying once a request with c has been refused
// with complaint: each change alone, and then all of them.
func (c concessions) alternatives(apiName string, messages []*Message, complaint string) []concessions {
	var lastImage *pb.Image
	var needsBridge, reasoned bool
	for _, message := range messages {
		images := message.images()
		if len(images) > 0 {
			lastImage = images[len(images)-1]
		}
		needsBridge = needsBridge || len(message.Results) > 0 && len(message.Texts)+len(images) > 0
		reasoned = reasoned || slices.ContainsFunc(blocksFor(apiName, message.Answer), IsOpaque)
	}
	var options []concessions
	all := c
	try := func(applies bool, change func(*concessions)) {
		one := c
		if change(&one); applies && one != c {
			change(&all)
			options = append(options, one)
		}
	}
	isChat, wantsReasoning := apiName == chatName, strings.Contains(complaint, reasoningContentField)
	try(isChat && needsBridge, func(c *concessions) { c.bridge = true })
	try(len(messages) > 1 && mentionsID.MatchString(complaint), func(c *concessions) { c.shortIDs = true })
	try(isChat && wantsReasoning && len(messages) > 1, func(c *concessions) { c.fillReasoning = true })
	try(lastImage != nil, func(c *concessions) { c.lastHidden = lastImage })
	try(reasoned, func(next *concessions) { next.dropReasoning = !c.dropReasoning })
	if len(options) > 1 {
		options = append(options, all)
	}
	return options
}

// hiddenUpTo returns how many of the first messages lose their images.
func (c concessions) hiddenUpTo(messages []*Message) int {
	if c.lastHidden == nil {
		return 0
	}
	return 1 + slices.IndexFunc(messages, func(message *Message) bool { return slices.Contains(message.images(), c.lastHidden) })
}

// adapt returns messages[i] as the server is to get it.
func (c concessions) adapt(apiName string, messages []*Message, i int, hideImages bool) *Message {
	message := messages[i]
	if message.Answer != nil {
		return &Message{Answer: c.adaptAnswer(apiName, message.Answer)}
	}
	adapted := &Message{Texts: message.Texts, Results: slices.Clone(message.Results)}
	for j := range adapted.Results {
		result := &adapted.Results[j]
		for _, block := range blocksFor(apiName, messages[i-1].Answer) {
			if use := block.GetToolUse(); use != nil && use.GetId() == message.Results[j].UseID {
				result.UseID = c.idOf(block)
			}
		}
		if hideImages && len(result.Images) > 0 {
			result.Text, result.Images = result.Text+hiddenImage, nil
		}
	}
	return adapted
}

func (c concessions) adaptAnswer(apiName string, answer *pb.ModelResponse) *pb.ModelResponse {
	adapted := &pb.ModelResponse{}
	for _, block := range blocksFor(apiName, answer) {
		if use := block.GetToolUse(); use != nil && c.idOf(block) != use.GetId() {
			block = proto.CloneOf(block)
			block.GetToolUse().Id = c.idOf(block)
		}
		if !c.dropReasoning || !IsOpaque(block) {
			adapted.Blocks = append(adapted.Blocks, block)
		}
	}
	return adapted
}

// idOf returns the id by which the server knows a block's tool use.
func (c concessions) idOf(block *pb.ModelResponse_Block) string {
	id := block.GetToolUse().GetId()
	switch {
	case c.shortIDs && (len(id) != ShortIDLength || strings.ContainsAny(id, "_-") || id != Name(id)):
		sum := sha256.Sum256([]byte(id))
		return base32.StdEncoding.EncodeToString(sum[:])[:ShortIDLength]
	case !c.shortIDs && len(block.GetProviderUseId()) > 0:
		return string(block.GetProviderUseId())
	}
	return id
}
