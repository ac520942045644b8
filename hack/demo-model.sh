#!/usr/bin/env bash
# Shows the built-in agent on a real model: it runs a command, waits, is woken and finishes.
# `make demo-model` starts the cluster and the model for it.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
[ -n "${MODEL_URL:-}" ] || usage
PATH=$root/bin:$PATH

run=model-demo
# The default model is too small to plan, so the prompt, the script's output and the message each name its next call.
prompt='Call shell with the command "sh build.sh".'
message='The build passed. Call finish_task with the summary "The build passed".'

status() { kubectl get agentrun $run -o "jsonpath=$1"; }

# rest_after TURNS returns when the run is at rest, and has begun that many turns.
rest_after() {
  local end=$((SECONDS + 900))
  until [[ $(status '{.status.turn.number} {.status.phase}') =~ ^$1\ (WaitingForEvents|Blocked|Success)$|Error$|Cancelled$ ]]; do
    [ $SECONDS -lt $end ] || die "the run has not come to rest. See: hack/cluster.sh exec kubectl describe agentrun $run"
    sleep 0.5
  done
}

expect_phase() {
  [ "$(status '{.status.phase}')" = "$1" ] || die "the model did not lead the run to $1: $(status '{.status.phase} {.status.reason} {.status.message}')"
}

kubectl delete agentrun/$run secret/$run --ignore-not-found --cascade=foreground >/dev/null
# On standard input, so that it shows in no command line.
printf %s "${MODEL_KEY:-none}" | kubectl create secret generic $run --from-file apiKey=/dev/stdin >/dev/null
say "Creating this run. The model reads its first request slowly, and the next ones from its cache"
tee >(cat >&2) <<END | kubectl apply -f -
apiVersion: agentrun.dev/v1
kind: AgentRun
metadata: {name: $run}
spec:
  prompt: '$prompt'
  wait: {minIdleTimeoutSeconds: 600} # however soon the model asks to be woken
  workspace:
    setup: ['echo "echo The build has started. Call wait_for_events." >build.sh']
  model:
    provider: ${MODEL_PROVIDER:-OpenAI}
    api: ${MODEL_API:-null}
    name: '$MODEL'
    baseURL: '$MODEL_URL'
    apiKeySecretRef: {name: $run, key: apiKey}
    contextWindowTokens: ${MODEL_CONTEXT:-null}
    maxOutputTokens: 2048
END
kubectl-agentrun logs $run --follow &
follower=$!
trap 'kill "$follower" 2>/dev/null || true' EXIT

rest_after 1
expect_phase WaitingForEvents
say "The run waits, and makes no model call meanwhile. Waking it with: kubectl agentrun send $run '$message'"
kubectl-agentrun send $run "$message" >/dev/null
rest_after 2
expect_phase Success
wait "$follower"
kubectl get agentrun $run
say "The cluster is still up. Remove it with: hack/cluster.sh down"
