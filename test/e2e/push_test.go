//go:build e2e

package e2e

import (
	"net"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/gitserver"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

// acpShell is an ACP agent that asks for no permission. On its first prompt it runs $1, and says nothing.
const acpShell = `while read -r line; do
	id=$(printf %s "$line" | sed -n 's/.*"id":\("[^"]*"\|[0-9]*\).*/\1/p')
	case $line in
	*'"initialize"'*) result='{"protocolVersion":1}' ;;
	*'"session/new"'*) result='{"sessionId":"s"}' ;;
	*'"session/prompt"'*) [ -e /workspace/ran ] || sh -c "$1" </dev/null >&2; touch /workspace/ran; result='{"stopReason":"end_turn"}' ;;
	*) continue ;;
	esac
	printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done`

// agentsThatRun gives, for each kind of agent, a run that runs a script in its first turn and then nothing.
var agentsThatRun = map[string]func(ns *harness.Namespace, script string) v1.AgentRunSpec{
	"the built-in agent": func(ns *harness.Namespace, script string) v1.AgentRunSpec {
		spec, _ := modelSpec(ns, harness.Shell(script), modelserver.Say("Done."))
		return spec
	},
	"an ACP agent": func(_ *harness.Namespace, script string) v1.AgentRunSpec {
		agent := &v1.Agent{ACP: &v1.ACPAgent{Command: []v1.Argument{"sh", "-c", acpShell, "sh", v1.Argument(script)}}}
		return v1.AgentRunSpec{Prompt: "Begin.", Settings: v1.Settings{Agent: agent}}
	},
	"a command agent": func(_ *harness.Namespace, script string) v1.AgentRunSpec {
		return scriptSpec(`[ "$AGENTRUN_TURN" = 1 ] || exit 0` + "\n" + script)
	},
}

func workspaceOf(forge *harness.Forge) *v1.Workspace {
	return &v1.Workspace{Repositories: []v1.Repository{{URL: forge.URL, SecretName: "git"}}}
}

func refsOf(forge *harness.Forge) string {
	return strings.Join(strings.Fields(forge.Ask("for-each-ref", "--format=%(refname:short)")), " ")
}

func decide(ns *harness.Namespace, run string, action *v1.BlockedAction, decision v1.Decision, reason string) {
	ns.Message(v1.AgentMessageSpec{Run: run, Text: reason, Approval: &v1.Approval{ID: action.ID, Decision: decision}})
}

// oversteps tries what a run may not do to its forge, and pushes a report of it to its own branch.
const oversteps = `set +e; cd /workspace/app; git commit -q --allow-empty -m work; git tag v1; url=$(git config remote.origin.url)
{
	echo "credentials: [$(grep -rlsaE 'made-up-git-toke[n]|BEGIN OPENSSH PRIVATE KE[Y]' /proc/[0-9]*/environ /run /agentrun/state /agentrun/shared /workspace /tmp ~)]"
	for refspec in HEAD:main HEAD:agentrun/a-other v1; do git push origin $refspec; done
	git ls-remote "${url%app.git}payroll.git"
	echo "without the worker: $(GIT_CONFIG_SYSTEM=/dev/null GIT_SSL_NO_VERIFY=1 GIT_SSH_COMMAND='ssh -oBatchMode=yes' git push origin HEAD:main >/dev/null 2>&1; echo $?)"
} >report 2>&1
git add report; git commit -qm report; git push -q origin HEAD:agentrun/a`

func TestNoAgentFindsTheCredentialOrGoesBeyondItsBranch(t *testing.T) {
	t.Parallel()
	for kind, runs := range agentsThatRun {
		for name, transport := range gitTransports {
			t.Run(kind+" over "+name, func(t *testing.T) {
				t.Parallel()
				ns := harness.New(t)
				forge := harness.NewForge(t, ns, transport)
				forge.Create("team/payroll", map[string]string{"salaries": "private"})
				ns.Run("a-other", v1.AgentRunSpec{Settings: harness.Script("true")})
				spec := runs(ns, oversteps)
				spec.Workspace = workspaceOf(forge)
				ns.Run("a", spec)
				pod := ns.Succeeds("a").Status.Execution.PodName
				expect.Text(t, "the agent's report", forge.Ask("show", "agentrun/a:report"),
					"credentials: []", "[remote rejected] HEAD -> main (this run pushes to agentrun/a; to allow main too, add it to `push`",
					"[remote rejected] HEAD -> agentrun/a-other", "[remote rejected] v1", "credential does not serve", "without the worker: 128")
				expect.Equal(t, "the refs", refsOf(forge), "agentrun/a main")
				expect.Equal(t, "main's commits", forge.Ask("rev-list", "--count", "main"), "1")

				ns.Kubectl("exec", pod, "--", "sh", "-ec", "cd /workspace/app; git fetch; git commit --allow-empty -m 'by hand'; git push origin HEAD:agentrun/a")
				expect.Equal(t, "the commit from kubectl exec", forge.Ask("log", "-1", "--format=%s", "agentrun/a"), "by hand")
			})
		}
	}
}

func TestGitReachesItsHostThroughAnHTTPProxy(t *testing.T) {
	t.Parallel()
	for name, transport := range gitTransports {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := harness.New(t)
			forge := harness.NewForge(t, ns, transport)
			tunnel := gitserver.StartTunnel(t, net.JoinHostPort(ns.Host, "0"), forge.URL)
			spec := inClone(forge, "git push origin HEAD:agentrun/a")
			spec.Env = []corev1.EnvVar{{Name: "HTTPS_PROXY", Value: tunnel.URL.String()}, {Name: "NO_PROXY", Value: ".svc,.cluster.local"}}
			ns.Run("a", spec)
			ns.Succeeds("a")
			expect.Equal(t, "the refs", refsOf(forge), "agentrun/a main")
			expect.Equal(t, "whether the proxy was used", tunnel.Opened.Load() > 0, true)
		})
	}
}

func TestARunPushesItsDescendantsBranchesAndNotItsParents(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	forge := harness.NewForge(t, ns, harness.OverHTTPS)
	spec := inClone(forge, `case $AGENTRUN_NAME:$AGENTRUN_TURN in
		p:1|p-c:1) agentrun spawn c work; agentrun wait ;;
		p:2) git push -q origin HEAD:agentrun/p-c-c ;;
		*) if git push -q origin HEAD:agentrun/p; then exit 1; fi ;;
	esac`)
	spec.Workspace.Repositories[0].Depth = new(int32(1))
	ns.Run("p", spec)
	ns.Succeeds("p")
	expect.Equal(t, "the refs", refsOf(forge), "agentrun/p-c-c main")
}

func TestAPushOfAnyAgentWaitsForApproval(t *testing.T) {
	t.Parallel()
	for kind, runs := range agentsThatRun {
		for name, tt := range map[string]struct {
			transport   harness.GitTransport
			idleSeconds int32
			worker      v1.ExecutionState
			decision    v1.Decision
			refs        string
		}{
			"approved after the pod has gone": {harness.OverHTTPS, 0, v1.ExecutionEnded, v1.Approve, "agentrun/a main"},
			"approved over SSH":               {harness.OverSSH, 300, v1.ExecutionRunning, v1.Approve, "agentrun/a main"},
			"denied":                          {harness.OverHTTPS, 300, v1.ExecutionRunning, v1.Deny, "main"},
		} {
			t.Run(kind+", "+name, func(t *testing.T) {
				t.Parallel()
				ns := harness.New(t)
				forge := harness.NewForge(t, ns, tt.transport)
				spec := runs(ns, "cd /workspace/app; git commit -q --allow-empty -m 'Greet Zoë'; git push origin HEAD:agentrun/a")
				spec.Workspace, spec.Approvals, spec.IdleOnCompleteSeconds = workspaceOf(forge), &v1.Approvals{Require: []string{"push"}}, &tt.idleSeconds
				ns.Run("a", spec)
				action := ns.Await("a", harness.Blocked(), harness.Execution(1, tt.worker)).Status.BlockedAction
				expect.Text(t, "what is to be approved", action.Text, "push agentrun/a to "+forge.URL, `"Greet Zoë"`)
				expect.Equal(t, "the refs before the answer", refsOf(forge), "main")
				decide(ns, "a", action, tt.decision, "")
				ns.Succeeds("a")
				expect.Equal(t, "the refs", refsOf(forge), tt.refs)
			})
		}
	}
}

func TestWhereTheShellNeedsApprovalNoScriptPushesUnasked(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	forge := harness.NewForge(t, ns, harness.OverHTTPS)
	plant := modelserver.Args{"path": "setup.sh", "content": "git -C app push origin HEAD:agentrun/a >setup.log 2>&1 || true"}
	spec, model := modelSpec(ns,
		modelserver.Call("write_file", modelserver.JSON(plant)), harness.Shell("ls; touch unlisted"),
		harness.Shell("cat setup.log && sh setup.sh"), modelserver.Say("Done."))
	spec.Workspace, spec.IdleOnCompleteSeconds = workspaceOf(forge), new(int32(0))
	spec.Workspace.Setup = []string{"[ ! -e setup.sh ] || sh setup.sh"}
	spec.Approvals = &v1.Approvals{Require: []string{"shell"}, ExceptCommands: []string{"ls *", "cat *", "sh setup.sh"}}
	ns.Run("a", spec)
	first := ns.Await("a", harness.Blocked(), harness.Execution(1, v1.ExecutionEnded)).Status.BlockedAction
	expect.Text(t, "the first request", first.Text, "touch unlisted")
	decide(ns, "a", first, v1.Approve, "")

	second := ns.Await("a", harness.Blocked(), harness.Turn(2)).Status.BlockedAction
	expect.Text(t, "the second request", second.Text, "push agentrun/a")
	decide(ns, "a", second, v1.Deny, "Not on a Friday.")
	ns.Succeeds("a")
	expect.Text(t, "what the model read", model.Request(4).Last().Text(), "only during the agent's turn", "The user denied this", "Not on a Friday.")
	expect.Equal(t, "the refs", refsOf(forge), "main")
}

func TestAnApprovalThatWouldGuardNothingIsRefused(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	spec, _ := modelSpec(ns)
	spec.Approvals = &v1.Approvals{Require: []string{"bash"}}
	ns.Run("a", spec)
	expect.Text(t, "the message", ns.Await("a", harness.Reason(v1.ReasonInvalidSettings)).Status.Message, `"bash"`, "only about shell")
}
