//go:build e2e

package dashboard

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

// onNextConnection has the page evaluate an expression just before it first shows what its next connection sends.
func (p *page) onNextConnection(expression string) {
	p.t.Helper()
	p.holds(fmt.Sprintf(`(Real => WebSocket = class extends Real {
		constructor(...address) {
			super(...address);
			WebSocket = Real;
			let shown = false;
			this.addEventListener("message", ({data}) => !shown && (shown = "patches" in JSON.parse(data)) && (%s));
		}
	})(WebSocket) && true`, expression))
}

func TestARunStartsWithTheNamespaceAndTemplateThatWereChosenLast(t *testing.T) {
	t.Parallel()
	web, shop := harness.New(t), harness.New(t)
	web.Template("default", harness.Script(`agentrun finish "The web's default."`))
	shop.Template("default", harness.Script(`agentrun finish "The shop's default."`))
	shop.Template("special", harness.Script(`agentrun finish "The shop's special."`))
	p := open(t, web, "-A")
	p.visit("/new?namespace=" + shop.Name)
	p.sees("#template", "special")
	p.press("/Begin.")

	t.Log("A form that is still that of the namespace before starts nothing.")
	p.onNextConnection(choice("#namespace", shop.Name) + `&& (window.choseAgain = true)`)
	p.holds(choice("#namespace", web.Name) + `&& (document.querySelector("#start-run").click(), true)`)
	p.sees("#toast.failed", "still being read")

	t.Log("A namespace that is chosen while the one before is read stays chosen.")
	p.holds(`window.choseAgain === true`)
	p.sees("#template", "special")

	t.Log("The template stays chosen when the page connects again.")
	p.choose("#template", "special")
	p.onNextConnection(`window.connectedAgain = true`)
	p.holds(`dispatchEvent(new PopStateEvent("popstate"))`)
	p.holds(`window.connectedAgain === true`)
	p.click("#start-run")
	p.sees("#status", "The shop's special.")
	var runs v1.AgentRunList
	shop.List(&runs)
	expect.Equal(t, "the runs", len(runs.Items), 1)
}

func TestNoOtherNamespaceOrTemplateTakesThePlaceOfAChosenOne(t *testing.T) {
	t.Parallel()
	first, ns := harness.New(t), harness.New(t)
	if ns.Name < first.Name {
		first, ns = ns, first
	}
	ns.Template("another", harness.Script("true"))
	ns.Template("chosen", harness.Script("true"))
	ns.Template("default", harness.Script("true"))
	p := open(t, ns, "-A")
	p.press("n")
	offered := await(p, "a namespace", `document.querySelector("#namespace").value`, func(name string) bool { return name != "" })
	first.Template("default", harness.Script("true"))
	p.sees("#namespace", first.Name)
	p.holds(fmt.Sprintf(`document.querySelector("#namespace").value === %q`, offered))

	p.choose("#namespace", ns.Name)
	p.choose("#templates-of-"+ns.Name+" select", "chosen")
	expect.NoError(t, ns.Client.Delete(t.Context(), &v1.AgentTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "chosen"}}))
	p.holds(`!document.querySelector("#template-chosen")`)
	await(p, "no template", `document.querySelector("#template").value`, func(name string) bool { return name == "" })
}
