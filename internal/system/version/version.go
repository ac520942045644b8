// Package version says which build of agentrun a program is.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// stamp is set by the linker, in hack/lib.sh and in the Dockerfile.
var stamp string

// Number returns the version, such as 1.2.0. A plain `go build` gets what Go knows of the checkout.
func Number() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-dev"
}

// Line is what the named program prints when it is asked for its version.
func Line(program string) string {
	return fmt.Sprintf("%s %s %s/%s\n", program, Number(), runtime.GOOS, runtime.GOARCH)
}
