package agentrun

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Version returns an object's resourceVersion, which grows with each write to its kind.
func Version(object metav1.Object) int64 {
	// Only an object that was never stored has none, and that sorts first.
	version, _ := strconv.ParseInt(object.GetResourceVersion(), 10, 64)
	return version
}

// MessageOrder is the resourceVersion at which the operator first saw a message.
func MessageOrder(message *v1.AgentMessage) int64 {
	return cmp.Or(message.Status.Order, Version(message))
}

func compareCreation(a, b *v1.AgentMessage) int {
	return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
}

// SortMessages puts one run's messages into the order in which they were sent.
//
// Creation times have whole seconds, and resourceVersions order the messages within
// one. But an edit gives a message a new resourceVersion, and if that happens before
// the operator has seen it, the old one is lost. Then the sender's own order stands in:
// the count on an agent's messages, and the names of a user's.
func SortMessages(messages []*v1.AgentMessage) {
	slices.SortFunc(messages, func(a, b *v1.AgentMessage) int {
		return cmp.Or(compareCreation(a, b), cmp.Compare(MessageOrder(a), MessageOrder(b)))
	})
	for i, message := range messages {
		if message.Spec.From != "" || message.GenerateName != "" || !wasEdited(message) {
			continue
		}
		place := slices.IndexFunc(messages[:i], func(other *v1.AgentMessage) bool {
			return compareCreation(other, message) == 0 && other.Spec.From == "" && isNamedBefore(message, other)
		})
		if place >= 0 {
			copy(messages[place+1:i+1], messages[place:i])
			messages[place] = message
		}
	}
	sortBySequence(messages)
}

// isNamedBefore reports whether names say that an edited message came before another. If
// both were edited, that was probably in order too, so only numbered names overrule it.
func isNamedBefore(edited, other *v1.AgentMessage) bool {
	const digits = "0123456789"
	if wasEdited(other) && strings.TrimRight(edited.Name, digits) != strings.TrimRight(other.Name, digits) {
		return false
	}
	// The shorter name is the earlier, so that 9 comes before 10.
	return cmp.Or(cmp.Compare(len(edited.Name), len(other.Name)), cmp.Compare(edited.Name, other.Name)) < 0
}

// sortBySequence has the messages of each agent trade places until they are in that agent's order.
func sortBySequence(messages []*v1.AgentMessage) {
	bySender := map[string][]*v1.AgentMessage{}
	for _, message := range messages {
		if from := message.Spec.From; from != "" {
			bySender[from] = append(bySender[from], message)
		}
	}
	for _, sent := range bySender {
		slices.SortStableFunc(sent, func(a, b *v1.AgentMessage) int { return cmp.Compare(sequence(a), sequence(b)) })
	}
	for i, message := range messages {
		if from := message.Spec.From; from != "" {
			messages[i], bySender[from] = bySender[from][0], bySender[from][1:]
		}
	}
}

// sequence is 0 for a message that no agent has counted.
func sequence(message *v1.AgentMessage) int64 {
	number, _ := strconv.ParseInt(message.Annotations[v1.SequenceAnnotation], 10, 64)
	return number
}

// wasEdited reports whether a message's field managers show that anyone but its
// creator has written to its metadata. The operator does so only after it has read it.
func wasEdited(message *v1.AgentMessage) bool {
	writers := 0
	for _, entry := range message.ManagedFields {
		if entry.Subresource == "" {
			writers++
		}
	}
	return writers > 1
}

// placeEndings returns, for each number of messages, the endings to hear once that many
// have been read. An ending follows the messages that its child sent before it.
func placeEndings(endings []childEnding, messages []*v1.AgentMessage) map[int][]childEnding {
	bySender := map[string][]int{}
	for i, message := range messages {
		bySender[message.Spec.From] = append(bySender[message.Spec.From], i)
	}
	placed := map[int][]childEnding{}
	for _, ending := range endings {
		place := 0
		for _, i := range bySender[ending.entry.Name] {
			if sequence(messages[i]) <= ending.MessagesSent {
				place = i + 1
			}
		}
		placed[place] = append(placed[place], ending)
	}
	return placed
}
