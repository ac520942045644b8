package viewerenv

import (
	"crypto/sha256"
	"encoding/hex"
	"time"
)

const (
	// SignInHeader carries a random key with each call of a person.
	SignInHeader = "Agentrun-Sign-In"
	// SignInLifetime is how long after its creation an AgentSignIn counts.
	SignInLifetime = 5 * time.Minute
)

// SignInName names the AgentSignIn of a key. Whoever reads the name cannot work out the key.
func SignInName(key string) string {
	digest := sha256.Sum256([]byte(key))
	return hex.EncodeToString(digest[:])
}
