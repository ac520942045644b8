package workerpod

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

// Annotations of a warm pod.
const (
	fingerprintAnnotation = "agentrun.dev/fingerprint"
	failuresAnnotation    = "agentrun.dev/earlier-failures"
	preparedAnnotation    = "agentrun.dev/prepared-at"
	executionAnnotation   = "agentrun.dev/execution"
)

// Fingerprint hashes the pod that settings give, and what that pod does before it needs a run.
func (o Options) Fingerprint(settings *v1.Settings) (string, error) {
	// What a LimitRange changes is the same for a warm pod and a run's own, and a warm worker gets its idle time with its run.
	same := *settings
	o.limitRange, same.IdleOnCompleteSeconds = limitRange{}, nil
	pod, err := o.Build(agentrun.SampleRun("", &same))
	if err != nil {
		return "", err
	}
	workspace := cmp.Or(settings.Workspace, &v1.Workspace{})
	encoded, err := json.Marshal(struct {
		Pod       *corev1.Pod
		Workspace v1.Workspace
	}{pod, v1.Workspace{Repositories: agentrun.Clones(settings), Install: workspace.Install}})
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded)), err
}

// Differences names the settings by which a run's fingerprint differs from its template's.
func (o Options) Differences(run, template *v1.Settings) (names []string) {
	same, _ := o.Fingerprint(template)
	for field, value := range reflect.ValueOf(*run).Fields() {
		changed := *template
		reflect.ValueOf(&changed).Elem().FieldByIndex(field.Index).Set(value)
		if other, _ := o.Fingerprint(&changed); other != same {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}

// BuildWarm returns a pod for a template's pool, after so many have failed in a row.
func (o Options) BuildWarm(template *v1.AgentTemplate, failures int32) (*corev1.Pod, error) {
	fingerprint, err := o.Fingerprint(&template.Spec.Settings)
	if err != nil {
		return nil, err
	}
	sample := agentrun.SampleRun(template.Namespace, &template.Spec.Settings)
	sample.Run.UID = template.UID
	pod, err := o.Build(sample)
	if err != nil {
		return nil, err
	}
	pod.GenerateName = PoolLabel(template) + "-warm-"
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(template, v1.TemplateKind)}
	pod.Labels[v1.WarmPoolLabel] = PoolLabel(template)
	pod.Annotations[fingerprintAnnotation], pod.Annotations[failuresAnnotation] = fingerprint, fmt.Sprint(failures)
	MarkEvictable(pod, true)
	worker := &pod.Spec.Containers[0]
	worker.Args = append(worker.Args, "--warm")
	return pod, nil
}

// PoolLabel is the value of v1.WarmPoolLabel on a template's pods.
func PoolLabel(template *v1.AgentTemplate) string {
	return strings.TrimRight(template.Name[:min(len(template.Name), validation.LabelValueMaxLength)], "-.")
}

// PoolOf returns the template that a pod waits in the pool of. Its UID is empty for any other pod.
func PoolOf(pod metav1.Object) (name string, uid types.UID) {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == v1.TemplateKind.Kind && owner.APIVersion == v1.GroupVersion.String() {
		return owner.Name, owner.UID
	}
	return "", ""
}

// ObserveWarm returns what the rules need to know of a pool's pod.
func ObserveWarm(pod *corev1.Pod) agentrun.WarmPod {
	// What is missing or cannot be read counts as zero.
	preparedAt, _ := time.Parse(time.RFC3339, pod.Annotations[preparedAnnotation])
	failures, _ := strconv.ParseUint(pod.Annotations[failuresAnnotation], 10, 16)
	return agentrun.WarmPod{
		Pod: *Observe(pod), Name: pod.Name, Fingerprint: pod.Annotations[fingerprintAnnotation],
		Created: pod.CreationTimestamp.Time, PreparedAt: preparedAt, Failures: int32(failures),
	}
}

// MarkPrepared offers a warm pod to runs.
func MarkPrepared(pod *corev1.Pod, now time.Time) {
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, preparedAnnotation, now.UTC().Format(time.RFC3339))
}

// Take makes a warm pod that of a run's latest execution.
func (o Options) Take(pod *corev1.Pod, node *agentrun.Node) {
	run := node.Run
	pod.OwnerReferences = []metav1.OwnerReference{OwnerReference(run)}
	pod.Labels = merged(merged(o.Site.labelsFrom(node), pod.Labels), map[string]string{v1.RunLabel: run.Name})
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, executionAnnotation, fmt.Sprint(run.Status.Execution.Number))
	MarkEvictable(pod, false)
}

// IsOld reports whether one of a run's pods is of an execution before the latest.
func IsOld(run *v1.AgentRun, pod *corev1.Pod) bool {
	return agentrun.IsOldPod(run, pod.Name, pod.Annotations[executionAnnotation])
}
