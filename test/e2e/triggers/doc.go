// Package triggers tests AgentTriggers on the throw-away cluster, with a real Gitea and a real
// Alertmanager, and stand-ins for GitHub and GitLab.
package triggers
