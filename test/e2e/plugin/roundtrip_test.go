//go:build e2e

package plugin

import (
	"strings"
	"testing"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

func TestWorkGoesToTheClusterAndComesBack(t *testing.T) {
	t.Parallel()
	for _, signIn := range []string{"a token", "a client certificate"} {
		t.Run("with "+signIn, func(t *testing.T) {
			t.Parallel()
			admin, repository := newUser(t).inClone()
			name, credential := admin.Name, &clientcmdapi.AuthInfo{}
			if signIn == "a token" {
				name, credential.Token = admin.account("developer")
			} else {
				credential.ClientCertificateData, credential.ClientKeyData = admin.certificate(name)
			}
			admin.grant(name, "edit")
			admin.admit(name)
			u := admin.as(credential)

			const password = "correct-horse-battery-9"
			u.sh(`git switch -qc feature; echo 1 >>README; git commit -qam Unpushed; echo 2 >>README; git add README; echo 3 >>README
				echo new >né; mkdir build; echo x >build/out; echo DB_PASSWORD=` + password + ` >.env`)
			const show = "git branch --show-current; git log --format=%s; git status --short; git diff; git diff --cached"
			const everything = "find . -type f -exec cksum {} + | sort"
			model := u.Model(modelserver.Responses, modelserver.Sequence(
				modelserver.Call("shell", modelserver.JSON(modelserver.Args{"command": "cd app; " + show})),
				modelserver.Call("shell", `{"command":"cd app; git rm -q old; git commit -qm 'By the run'; echo run >>README; printf '\\033]0;x\\007\\n' >made"}`),
				modelserver.Say("Done.")))
			u.Template("default", v1.Settings{Model: model.Spec, Workspace: &v1.Workspace{Repositories: []v1.Repository{repository}}})
			local := u.Model(modelserver.Anthropic, modelserver.Steps(modelserver.Call("read_file", `{"path":".env"}`).Think("Hm."), modelserver.Say("It is "+password)))
			u.piping("Read the settings.\n").start(u.localArgs(local)...).exits(0, password)

			want, before := strings.Replace(u.sh(show), "?? .env\n", "", 1), u.sh(everything)
			u.start("handoff", "--name", "trip", "-f", u.file("\uFEFFFinish it.\r\n")).
				exits(0, "1 unpushed commit and 2 changed files", "as credentials", ".env", "as ignored", "build/", "Prompt: Finish it.\n")
			equal(t, u.sh(everything), before)
			u.Succeeds("trip")
			equal(t, model.Request(2).Last().Text(), want)
			holds(t, model.Request(1).System, "is now at /workspace/app")
			holds(t, string(model.Request(1).Body), "Read the settings.", "DB_PASSWORD=[masked secret]", "It is [masked secret]", "Finish it.")
			lacks(t, u.do("logs", "trip", "-o", "json"), password, "made-up-git-token")

			equal(t, u.do("diff", "trip", "--name-only"), "README\nmade\nold\n")
			u.sh("git apply --check '" + u.file(u.do("diff", "trip")) + "'")
			u.terminal(80, 40, "diff", "trip").shows("+run", `+\x1b]0;x\x07`, "exit 0")

			u.sh("echo mine >>README")
			u.refused("refusing to overwrite local work", "pull", "trip", "--switch")
			holds(t, u.do("pull", "trip"), "agentrun/trip")
			equal(t, u.sh("cat README; git show agentrun/trip:README; sed -i '$d' README"), "An app.\n1\n2\n3\nmine\nAn app.\n1\n2\n3\nrun\n")
			u.do("pull", "trip", "--switch")
			equal(t, u.sh(show+"; cat né"), "agentrun/trip\nWork of the AgentRun trip\nBy the run\nUnpushed\nAdd files\n?? .env\nnew\n")
		})
	}
}

func TestASessionOfAnotherToolGoesOnWithTheBuiltInAgent(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		tool, sample, prompt string
		api                  modelserver.API
		read                 []string
	}{
		{"claude", "killed", "", modelserver.Responses, []string{"Take your time.", "sleep 60", "Continue"}},
		{"claude", "compacted", "Next.", modelserver.ChatCompletions, []string{"continued from a previous", "Thank you.", "You are welcome.", "Next."}},
		{"codex", "idle", "Next.", modelserver.Anthropic, []string{"Use [masked secret].", "exec_command", "héllo", "You are welcome.", "Next."}},
	} {
		t.Run(tt.tool+" "+tt.sample, func(t *testing.T) {
			t.Parallel()
			u := newUser(t).inCheckout()
			u.sh("echo TOKEN=made-up-value-123 >.env")
			u.withSession(tt.tool, tt.sample, "Use made-up-value-123.")
			model := u.Model(tt.api, modelserver.Sequence(modelserver.Say("Done.")))
			u.Template("default", model.Settings())
			u.piping(tt.prompt).do("handoff", "--from", tt.tool, "--wait")
			var read string
			for _, message := range model.Request(1).Messages {
				read += message.Text() + modelserver.JSON(message.Calls)
			}
			holds(t, read, tt.read...)
		})
	}
}

func TestAHandoffThatCannotWorkNamesTheCauseAndLeavesNoRun(t *testing.T) {
	t.Parallel()
	u, _ := newUser(t).inClone()
	u.Template("default", harness.Script("git log --format=%s"))
	model := u.Model(modelserver.Anthropic, modelserver.Steps())
	u.refused("nothing to hand over", "handoff")
	u.piping("&\n").refused("nothing to hand over", u.localArgs(model)...)
	u.refused(`no Codex session "abc"`, "handoff", "--from", "codex", "--session", "abc")
	u.refused("--from must be one of", "handoff", "--from", "vim")

	u.withSession("claude", "idle", "Hello.")
	handoff := []string{"handoff", "--from", "claude", "--name", "a", "go"}
	u.refused(`"missing" not found`, append(handoff, "--template", "missing")...)
	u.refused("no operator has started", append(handoff, "--operator-namespace", u.Name)...)
	u.refused("try again with --standalone", handoff...)

	name, token := u.account("onlooker")
	onlooker := u.as(&clientcmdapi.AuthInfo{Token: token})
	u.admit(name)
	u.grant(name, "view")
	onlooker.refused("is forbidden", handoff...)
	u.Kubectl("create", "role", "creator", "--verb", "create", "--resource", "agentruns")
	u.Kubectl("create", "rolebinding", "creator", "--role", "creator", "--user", name)
	onlooker.refused("cannot create agentruns/snapshot", handoff...)

	bare := u.inFolder()
	bare.withSession("codex", "idle", "Hello.")
	bare.refused("not in a git repository", "handoff", "--from", "codex")
	equal(t, u.Kubectl("get", "agentruns", "-o", "name"), "")

	t.Log("The ways out that the messages name work")
	bare.do("handoff", "--from", "codex", "--no-files")
	u.do(append(handoff, "--standalone")...)
	done := u.Succeeds("a")
	equal(t, done.Status.Result, "Add files")
	u.refused("already exists", handoff...)
	onlooker.refused("cannot get agentruns/snapshot", "diff", "a")
	bare.refused("needs a checkout", "pull", "a")
	u.Run("again", v1.AgentRunSpec{Handoff: done.Spec.Handoff})
	u.Await("again", harness.Reason(v1.ReasonSourceNotFound))
}

func TestTheChatOffersAHandoffOnceThereIsAnExchange(t *testing.T) {
	t.Parallel()
	u := newUser(t).inCheckout()
	model := u.Model(modelserver.Anthropic, modelserver.Steps(
		modelserver.Call("shell", `{"command":"echo hello >notes"}`), modelserver.Say("Written \x1b]0;title\x07.")))
	term := u.terminal(80, 24, u.localArgs(model, "--name", "a", "--template", "later")...)
	lacks(t, term.shows("/exit leaves"), "handoff")
	term.enter("&")
	term.shows("nothing to hand over")
	term.press("C-u")
	term.enter("Write a note.")
	term.shows("> Write a note.", "Allow this? shell: echo hello >notes", "y allows")
	term.enter("y")
	term.shows(`Written \x1b]0;title\x07.`, "\n& or /handoff")
	term.enter("&")
	term.shows("the session goes on here", "& or /handoff")
	u.Template("later", harness.Script("cat notes"))
	term.enter("&")
	term.shows("Prompt: "+applyPrompt, "/a created", "exit 0")
	equal(t, u.Succeeds("a").Status.Result, "hello")
}
