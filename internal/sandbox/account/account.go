// Package account gives a name to a UID that the cluster has assigned, since OpenSSH
// and others refuse to run for a user who has none.
package account

import (
	"fmt"
	"io/fs"
	"os"
)

// extraUsers is where the default image looks for users who are not in /etc/passwd, which so
// need not be writable. It is a link to a file that is still to be made, in a volume.
const extraUsers = "/var/lib/extrausers/passwd"

// Register names this process's user. It leaves alone an image that has no such link, or users of its own there.
func Register(home string) error {
	if link, err := os.Lstat(extraUsers); err != nil || link.Mode()&fs.ModeSymlink == 0 {
		return nil //nolint:nilerr // The image has no use for the file.
	}
	if _, err := os.Stat(extraUsers); err == nil {
		return nil
	}
	// libnss-extrausers skips an entry with a system group, such as OpenShift's 0.
	return os.WriteFile(extraUsers, fmt.Appendf(nil, "agentrun:x:%d:%[1]d::%s:/bin/bash\n", os.Getuid(), home), 0o644)
}
