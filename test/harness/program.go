package harness

import (
	"fmt"
	"log"
	"os"
	"slices"
	"testing"
)

// Program lets a command use the harness and the tests' servers. Of a test's
// methods it has only those that they call.
type Program struct {
	testing.TB
	name     string
	cleanUps []func()
}

// NewProgram returns a Program, which must be closed.
func NewProgram(name string) *Program { return &Program{name: name} }

// Name returns the command's name.
func (p *Program) Name() string { return p.name }

// Helper does nothing, since a command reports no line numbers.
func (*Program) Helper() {}

// Failed is false, since a failure ends the command.
func (*Program) Failed() bool { return false }

// Logf writes to the log.
func (*Program) Logf(format string, args ...any) { log.Printf(format, args...) }

// Errorf writes to the log, and goes on.
func (*Program) Errorf(format string, args ...any) { log.Printf(format, args...) }

// Fatal cleans up, and ends the command.
func (p *Program) Fatal(args ...any) {
	log.Print(args...)
	p.Close()
	os.Exit(1)
}

// Fatalf is Fatal with a format.
func (p *Program) Fatalf(format string, args ...any) { p.Fatal(fmt.Sprintf(format, args...)) }

// Cleanup has Close call a function.
func (p *Program) Cleanup(cleanUp func()) { p.cleanUps = append(p.cleanUps, cleanUp) }

// TempDir makes a folder that Close removes.
func (p *Program) TempDir() string {
	dir, err := os.MkdirTemp("", p.name+"-")
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Close calls what Cleanup was given, the latest first.
func (p *Program) Close() {
	cleanUps := p.cleanUps
	p.cleanUps = nil
	for _, cleanUp := range slices.Backward(cleanUps) {
		cleanUp()
	}
}
