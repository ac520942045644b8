package workerenv

// GitConfig is where the sandbox keeps the configuration of git, once the workspace is prepared.
const GitConfig = StateDir + "/workspace/gitconfig"
