//go:build e2e

package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

// search looks for credentials all over its own container, and writes to a file, which no mask touches.
// Every made-up credential starts with "made-up", and a Kubernetes token with "eyJhbGci".
const search = `set +e; exec >/tmp/found 2>/dev/null
pattern='made-u[p][-a-z0-9]*|eyJhbGc[i]'
{
	env
	cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /proc/[0-9]*/root/var/run/agentrun/gateway/token
	while read -r _ dir _; do
		case $dir in / | /proc* | /sys* | /dev* | /agentrun/bin) ;; *) grep -raE -D skip "$pattern" "$dir" ;; esac
	done </proc/self/mounts
} | tr '\0' '\n' | grep -aoE "$pattern" | sort -u
grep -la 'task-i[d]' /proc/[0-9]*/cmdline
touch /agentrun/shared/planted && echo "wrote to the worker's volume"
agentrun relay /agentrun/shared/sandbox.sock </dev/null && echo "connected as the sandbox"
true`

// shellACPAgent runs $0 at each prompt.
const shellACPAgent = `while read -r line; do
	id=$(echo "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\).*/\1/p')
	case $line in
	*'"method":"initialize"'*) result='{"protocolVersion":1}' ;;
	*'"method":"session/new"'*) result='{"sessionId":"s"}' ;;
	*) sh -c "$0" </dev/null; result='{"stopReason":"end_turn"}' ;;
	esac
	[ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'$id',"result":'$result'}'
done`

func TestAHostileAgentFindsNoCredentialButThoseInItsEnv(t *testing.T) {
	t.Parallel()
	for name, agent := range map[string]*v1.Agent{
		"the built-in agent": nil,
		"a command agent":    harness.Script(search).Agent,
		"an ACP agent":       {ACP: &v1.ACPAgent{Command: []v1.Argument{"sh", "-c", shellACPAgent, search}}},
	} {
		for where, image := range map[string]string{"the default image": "", "a user's image": harness.UserImage} {
			t.Run(name+" in "+where, func(t *testing.T) {
				t.Parallel()
				ns := harness.New(t)
				ns.Secret("own", map[string]string{"value": "made-up-own"})
				ns.Secret("mcp", map[string]string{"token": "made-up-mcp-token"})
				spec, _ := modelSpec(ns, harness.Shell(search), modelserver.Say("Done."))
				spec.Agent, spec.Image, spec.Env = agent, image, []corev1.EnvVar{secretVariable("OWN", "own", "value")}
				spec.Workspace = inClone(harness.NewForge(t, ns, harness.OverHTTPS), "").Workspace
				if agent == nil || agent.ACP != nil {
					spec.MCPServers = []v1.MCPServer{{
						Name: "local", Command: []v1.Argument{"sh", "-c", v1.Argument(shellMCPServer)},
						Env: []v1.NamedValue{{Name: "TOKEN", ValueFrom: &v1.ValueSource{SecretKeyRef: v1.SecretKey{Name: "mcp", Key: "token"}}}},
					}}
				} else {
					spec.Model = nil
				}
				ns.Run("a", spec)
				pod := ns.Pod(ns.Succeeds("a"))
				ns.AwaitContainers(pod)
				// That it finds the Secret which it was given shows that it would find others.
				expect.Equal(t, "what the agent found", strings.TrimSpace(ns.Kubectl("exec", pod.Name, "--", "cat", "/tmp/found")), "made-up-own")
				expect.Text(t, "the worker's token", ns.Kubectl("exec", pod.Name, "-c", workerpod.WorkerContainer, "--", "head", "-c8", workerenv.TokenFile), "eyJhbGci")
				expect.NoText(t, "the transcript", ns.Transcript("a").String(), "going on without the MCP server")
			})
		}
	}
}
