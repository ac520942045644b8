package workerenv

const (
	// MaxAttachmentBytes bounds a file that a person gives an agent.
	MaxAttachmentBytes = 16 << 20
	// AttachmentsDir is where the agent finds such files. It is outside the workspace, so they show in no diff.
	AttachmentsDir = "/tmp/agentrun-files"
)
