//go:build e2e

package dashboard

import (
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
)

func TestTheDiffFollowsTheRunsFiles(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("parent", script(`
		if [ "$AGENTRUN_NAME" = parent ]; then
			[ "$AGENTRUN_TURN" != 1 ] || { printf 'func port() int {\n\treturn 8080\n}\n' >port.go; agentrun spawn a Fix.; }
		elif [ "$AGENTRUN_TURN" = 2 ]; then
			sed -i 's/8080/freePort()/' port.go; echo '<b>Ports are free now.</b>' >NOTES.md
			sed -i '1s/$/\r/' port.go; mkdir -p services/billing/internal/invoices/templates/quarterly; echo x >services/billing/internal/invoices/templates/quarterly/summary.tmpl
		fi
		agentrun wait`))
	ns.Await("parent-a", harness.Phase(v1.PhaseWaitingForEvents))
	p := open(t, ns)
	p.visitRun("parent-a/diff")
	p.sees("#unchanged", "No changes")

	p.press("/Go on.\r")
	p.sees("#totals", "+4 −2")
	p.sees(".file summary", "NOTES.md", "new file", "port.go")
	p.sees("tr.removed", "return 8080")
	p.sees("tr.added", "return freePort()", "<b>Ports are free now.</b>")
	p.sees("tr.added mark", `\x0d`)
	p.looksRight("diff")

	p.visitRun("parent-a/details")
	p.sees(".view .facts", "Turns", "Command")
	p.looksRight("details")
}
