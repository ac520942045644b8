# One run takes an issue through a failed check, a review and a question to its merge. `make demo-forge` starts a Gitea,
# applies this file with that address and a token, and plays CI and the maintainer. It needs no model and no account:
# the agent is a script that knows this one job. For real work, give the template a model in place of the script.
apiVersion: agentrun.dev/v1
kind: AgentTemplate
metadata:
  name: greeter
spec:
  wait:
    hibernateAfterSeconds: 0 # no pod between turns
  agent:
    command:
      - sh
      - -ec
      - |
        # Standard input holds what woke this turn, as JSON.
        heard=$(cat)
        after() { printf %s "$heard" | grep -o "$1[[:alnum:]]*" | tail -n 1 | grep -o '[[:alnum:]]*$'; }
        propose() { git commit -qam "$1" && agentrun pr "Spell the greeting right" "It now says Hello."; }
        cd /workspace/*/

        case $heard in
          *"has asked you"*)
            sed -i s/Helo/Hello/ greet.sh
            propose "Spell the greeting right" ;;
          *"have failed"*README.md*)
            sed -i s/Helo/Hello/ README.md
            propose "Show the new greeting in the README" ;;
          *"have passed"*)
            agentrun comment "Commit $(git rev-parse --short=12 HEAD) is ready for review." ;;
          *"requested changes"*)
            agentrun comment --reply-to "$(after 'reply_to \\"')" "Will do."
            exec agentrun ask "Whom should it greet then?" ;;
          *"commented on"*)
            sed -i "s/\$1/\${1:-$(after 'Greet the ')}/" greet.sh
            propose "Greet somebody by default" ;;
          *"was merged"*)
            exec agentrun finish "Without a name, it prints: $(sh greet.sh)" ;;
        esac
        agentrun wait
---
apiVersion: agentrun.dev/v1
kind: AgentTrigger
metadata:
  name: greeter
spec:
  templateName: greeter
  forge:
    type: Gitea
    url: http://gitea.example.com:3000/team/app
    secretName: greeter
    label: agent
    pollSeconds: 1
    settleSeconds: 2
