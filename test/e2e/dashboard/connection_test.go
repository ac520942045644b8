//go:build e2e

package dashboard

import (
	"net/url"
	"sync"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
)

func TestThePageSaysThatItHasLostTheClusterAndCatchesUp(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	server, err := url.Parse(ns.Config.Host)
	if err != nil {
		t.Fatal(err)
	}
	way := newTunnel(t, "127.0.0.1:0", server.Host)
	ns.Run("a", script(`echo "turn $AGENTRUN_TURN"; [ "$AGENTRUN_TURN" = 2 ] || agentrun wait`))
	p := open(t, ns, "--server", "https://"+way.address, "--tls-server-name", server.Hostname())
	p.visitRun("a")
	p.sees(".output", "turn 1")
	p.sees("#status", "Waiting")

	t.Log("A connection that goes silent is noticed too.")
	way.frozen.Lock()
	thaw := sync.OnceFunc(way.frozen.Unlock)
	defer thaw()
	p.sees("#lost", "has not answered")
	thaw()
	p.lacks("#lost")

	way.cut()
	p.sees("#lost", "Lost the cluster")
	p.press("/kept\r")
	p.sees("#toast.failed", "may or may not have arrived")
	p.holds(`document.querySelector(".composer textarea").value === "kept"`)
	p.looksRight("lost")
	ns.Send("a", "Go on.")
	ns.Succeeds("a")

	newTunnel(t, way.address, server.Host)
	p.sees("#status", "Success")
	p.sees(".output", "turn 2")
	p.lacks("#lost, #unreachable")
	p.holds(`document.querySelectorAll(".output").length === 2`)
}

func TestOnlyTheBrowserThatFollowedTheLinkIsLetIn(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("a", v1.AgentRunSpec{TemplateName: "missing"})
	p := open(t, ns)
	p.lists("#runs", "a")
	p.holds(`location.hash === ""`)

	other := newProfile(t, ns, p.Dashboard)
	other.navigate(p.Link)
	other.sees("#signed-out", "not signed in")
	other.lacks("main")

	t.Log("The theme is kept.")
	p.press("t")
	p.visitRun("a")
	p.sees("#status", "missing")
	p.holds(`getComputedStyle(document.documentElement).colorScheme === "dark"`)

	t.Log("After a restart, an open tab carries on once another has followed the new link.")
	p.Stop()
	p.sees("#offline", "Lost kubectl agentrun ui")
	address, err := url.Parse(p.Address)
	p.check(err)
	restarted := serve(t, ns, "--port", address.Port())
	p.sees("#signed-out")
	p.check(p.tab.OpenBeside(p.ctx, restarted.Link))
	ns.Edit("a", func(spec *v1.AgentRunSpec) { spec.Cancel = v1.CancelTree })
	p.sees("#status", "Cancelled")
	p.lacks("#signed-out, #offline")
}

func TestThePageSaysThatTheGatewayHasFailedAndCatchesUp(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	gateway := ns.Forward(harness.ManagerNamespace, "service/agentrun-gateway", "443")
	way := newTunnel(t, "127.0.0.1:0", gateway)
	ns.Run("a", script(`echo "turn $AGENTRUN_TURN"; agentrun wait`))
	p := open(t, ns, "--gateway", way.address)
	p.visitRun("a")
	p.sees(".output", "turn 1")

	way.cut()
	p.sees("#unreachable", "Cannot read from the gateway")
	p.press("/Go on.\r")
	ns.Await("a", harness.Turn(2), harness.Waiting())
	newTunnel(t, way.address, gateway)
	p.sees(".output", "turn 2")
	p.lacks("#unreachable")
	p.holds(`document.querySelectorAll(".output").length === 2`)

	t.Log("A plugin that has gone silent, as behind a dead SSH tunnel, is noticed.")
	p.holds(`(WebSocket.prototype.__defineSetter__("onmessage", () => {}), true)`)
	p.press(escape + "i")
	p.sees("#offline", "Lost kubectl agentrun ui")
}
