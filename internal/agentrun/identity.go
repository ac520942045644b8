package agentrun

import (
	"cmp"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
)

// A backup tool keeps an object's name, labels, annotations and spec, and drops its
// UID, owners and status. So the operator writes what it must recognise later into
// v1.IDAnnotation: NAME/ID on a run, and NAME/RUN-ID/ID on a message. The name is
// there so that a copy under another name is a new object, and not a restored one.

// ID is the UID that a run had when it was first created. The run's data is stored
// under it, and its parent and children know it by it.
func ID(run *v1.AgentRun) types.UID {
	if restore := run.Status.Ledger.Restore; restore != nil {
		return restore.ID
	}
	return run.UID
}

// idPattern keeps an annotation from leading anywhere but to one run's folder in the store.
var idPattern = regexp.MustCompile(`^[-a-z0-9]{1,64}$`)

// AnnotatedID is the ID that a run's annotation gives it, or "". It proves nothing by itself.
func AnnotatedID(run metav1.Object) types.UID {
	return types.UID(idPattern.FindString(annotatedIdentity(run)))
}

func annotatedIdentity(object metav1.Object) string {
	name, identity, _ := strings.Cut(object.GetAnnotations()[v1.IDAnnotation], "/")
	if name != object.GetName() {
		return ""
	}
	return identity
}

// RunAnnotation is the value that a run's v1.IDAnnotation should have, or "" to leave it alone.
func RunAnnotation(run *v1.AgentRun) string {
	if AwaitsRestore(run) {
		return ""
	}
	return run.Name + "/" + string(ID(run))
}

// rejectedID stands in the annotation of a rejected message, which never got into an inbox.
const rejectedID = "rejected"

// MessageAnnotation is the value of v1.IDAnnotation on a message that a run stores as the input with this id.
func MessageAnnotation(name string, run types.UID, id string) string {
	return name + "/" + string(run) + "/" + id
}

// messageIdentity returns the ID of the run that a message's annotation names, and
// the id that the message has in that run's inbox.
func messageIdentity(message *v1.AgentMessage) (run types.UID, id string) {
	runID, id, _ := strings.Cut(annotatedIdentity(message), "/")
	return types.UID(runID), cmp.Or(id, string(message.UID))
}

// inputID is the id under which a message is stored now. A transcript drops an input whose
// id it has, and a user can write any annotation. So an id from there gets a prefix, which
// keeps it from being that of a later event.
func inputID(message *v1.AgentMessage) string {
	_, id := messageIdentity(message)
	if id != string(message.UID) && message.Spec.From == "" {
		return "restored/" + id
	}
	return id
}

// isRestored reports whether a message that has no status yet may have been read in
// an earlier life. An agent's message has its annotation from the start, but also an owner.
func isRestored(message *v1.AgentMessage) bool {
	_, id := messageIdentity(message)
	return id != string(message.UID) && OwningRun(message) == ""
}
