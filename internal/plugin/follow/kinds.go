package follow

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Templates selects AgentTemplates.
func Templates(cluster client.WithWatch, options ...client.ListOption) Query[*v1.AgentTemplate] {
	return Query[*v1.AgentTemplate]{Cluster: cluster, Options: options, newList: func() client.ObjectList { return &v1.AgentTemplateList{} }}
}

// Triggers selects AgentTriggers.
func Triggers(cluster client.WithWatch, options ...client.ListOption) Query[*v1.AgentTrigger] {
	return Query[*v1.AgentTrigger]{Cluster: cluster, Options: options, newList: func() client.ObjectList { return &v1.AgentTriggerList{} }}
}

// Budgets selects AgentBudgets.
func Budgets(cluster client.WithWatch, options ...client.ListOption) Query[*v1.AgentBudget] {
	return Query[*v1.AgentBudget]{Cluster: cluster, Options: options, newList: func() client.ObjectList { return &v1.AgentBudgetList{} }}
}
