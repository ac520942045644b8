package agentrun

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	v1 "agentrun.dev/agentrun/api/v1"
)

// maxNameLength is what a label value holds.
const maxNameLength = validation.DNS1123LabelMaxLength

// CheckChildName refuses a name that cannot be part of an AgentRun's.
func CheckChildName(name string) error {
	if name == "parent" || len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf(`%q cannot name a child: use up to 63 lower-case letters, digits and inner dashes, and not "parent"`, name)
	}
	return nil
}

// ChildName is the name of the AgentRun for a parent's child.
func ChildName(parent, name string) string {
	if whole := parent + "-" + name; len(whole) <= maxNameLength {
		return whole
	}
	return withSuffix(parent, "-"+shorten(name, 24)+"-"+digest(parent+"/"+name, 8))
}

// MessageName is the name of the AgentMessage for one call of an agent, so that a repeat creates nothing.
func MessageName(sender *v1.AgentRun, callID string) string {
	return withSuffix(sender.Name, "-"+digest(string(ID(sender))+"/"+callID, 16))
}

// podName depends only on the run and the execution's number. Creating an execution's
// pod a second time therefore fails with AlreadyExists.
func podName(run *v1.AgentRun, execution int32) string {
	return withSuffix(run.Name, fmt.Sprintf("-%s-%d", digest(string(run.UID), 6), execution))
}

func withSuffix(name, suffix string) string {
	return shorten(name, maxNameLength-len(suffix)) + suffix
}

func shorten(name string, length int) string {
	return strings.TrimRight(name[:min(len(name), length)], "-.")
}

func digest(text string, length int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:length]
}

// IsOldPod reports whether one of run's pods is of an execution before the latest. A warm pod
// says which execution took it, and any other has that in its name.
func IsOldPod(run *v1.AgentRun, name, takenBy string) bool {
	number, err := strconv.ParseInt(cmp.Or(takenBy, name[strings.LastIndex(name, "-")+1:]), 10, 32)
	latest := run.Status.Execution
	return err == nil && latest != nil && int32(number) < latest.Number && name != latest.PodName
}
