package agentrun

import (
	"slices"
	"strconv"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
)

// maxRecentlySent is how many later sends a repeat can come after, and still be recognised.
const maxRecentlySent = 16

// SentAnnotations are the annotations of an agent's next message, which has this name.
func SentAnnotations(sender, recipient *v1.AgentRun, name string) map[string]string {
	return map[string]string{
		v1.IDAnnotation:       MessageAnnotation(name, ID(recipient), name),
		v1.SequenceAnnotation: strconv.FormatInt(sender.Status.Usage.MessagesSent+1, 10),
	}
}

// SentReport says that an agent's message has been created.
func SentReport(message *v1.AgentMessage) Sent {
	return Sent{Message: v1.SentMessage{Name: message.Name, Created: message.CreationTimestamp, Order: MessageOrder(message)}}
}

// recordSent counts each message once, in whatever order the reports come.
func (d *decision) recordSent(message v1.SentMessage) {
	ledger, hash := &d.status.Ledger, digest(message.Name, 8)
	if slices.Contains(ledger.RecentlySent, hash) {
		return
	}
	ledger.RecentlySent = append(ledger.RecentlySent[max(len(ledger.RecentlySent)+1-maxRecentlySent, 0):], hash)
	d.status.Usage.MessagesSent++
	if sentAfter(&message, ledger.LastSent) {
		ledger.LastSent = &message
	}
}

// sentAfter goes by resourceVersion, which is exact, unless the times are far apart.
// Then the cluster may have moved to another etcd between the two.
func sentAfter(a, b *v1.SentMessage) bool {
	if b == nil {
		return true
	}
	if apart := a.Created.Sub(b.Created.Time); apart.Abs() > time.Minute {
		return apart > 0
	}
	return a.Order > b.Order
}

// LastSent returns the latest message that any agent of n's tree has sent, or nil.
// The rules need Messages that are at least as fresh as that.
func (n *Node) LastSent() *v1.SentMessage {
	var last *v1.SentMessage
	for node := range n.Root().Subtree() {
		if sent := node.Run.Status.Ledger.LastSent; sent != nil && sentAfter(sent, last) {
			last = sent
		}
	}
	return last
}
