package controllers_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "agentrun.dev/agentrun/api/v1"
)

func TestATemplatesStatusNamesAMistypedFieldOfItsPodTemplate(t *testing.T) {
	t.Parallel()
	m := newManaged(t)
	says := func(ready bool, words string) func() bool {
		return func() bool {
			template := get[v1.AgentTemplate](m.namespace, "a")
			conditions := template.Status.Conditions
			return template.Status.ObservedGeneration == template.Generation && meta.IsStatusConditionTrue(conditions, v1.TemplateReady) == ready &&
				meta.IsStatusConditionTrue(conditions, v1.ConditionStalled) != ready && strings.Contains(conditions[0].Message, words)
		}
	}
	m.apply("AgentTemplate", "a", "podTemplate: {spec: {nodeSelecter: {pool: agents}}}")
	m.eventually("the template is not ready", says(false, "spec.nodeSelecter"))
	must(t, m.patch("AgentTemplate", "a", "podTemplate: {spec: {nodeSelecter: null, nodeSelector: {pool: agents}}}"))
	m.eventually("the template is ready", says(true, ""))
}
