package workerenv

// What the operator and a trigger's listener must agree on. It reaches the gateway as a
// worker does, with its trigger's name in RunNameHeader.
const (
	// ListenerSecretDir is where the trigger's Secret is mounted.
	ListenerSecretDir = "/var/run/agentrun/secret"
	// WebhookPort is where a listener takes webhooks.
	WebhookPort = 8080
	// MaxWebhookBytes bounds the body of a delivery to a webhook's trigger.
	MaxWebhookBytes = 256 << 10
	// MaxCursorBytes bounds a listener's record of what it has told a run.
	MaxCursorBytes = 32 << 10
)

// OwnBranch is the branch that a run pushes its work to.
func OwnBranch(runName string) string { return "agentrun/" + runName }
