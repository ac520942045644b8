//go:build !linux

package process

// ReapDuring calls work. Only on Linux can this process be a container's PID 1.
func ReapDuring(work func()) { work() }
