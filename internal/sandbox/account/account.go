// Package account gives a name to a UID that the cluster has assigned, since OpenSSH
// and others refuse to run for a user who has none.
package account

import (
	"fmt"
	"os"
)

// file is where the default image looks for users who are not in /etc/passwd, which so
// need not be writable. Other images ignore it.
const file = "/tmp/.agentrun-passwd"

// Register names this process's user.
func Register(home string) error {
	// libnss-extrausers skips an entry with a system group, such as OpenShift's 0.
	return os.WriteFile(file, fmt.Appendf(nil, "agentrun:x:%d:%[1]d::%s:/bin/bash\n", os.Getuid(), home), 0o644)
}
