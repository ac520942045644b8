// Package network tests workers' NetworkPolicies under a real enforcer. It is a suite of its
// own, since the enforcer and the manager's flags affect every pod on the cluster.
package network
