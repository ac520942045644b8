#!/usr/bin/env bash
# Runs a command while a real model is served to the pods of the throw-away cluster. Run it under
# `hack/cluster.sh exec`, after `hack/llama.sh install`.
#
#   hack/with-model.sh CMD...
#
# With MODEL_URL and MODEL set, that server is used and none is started. CMD gets MODEL, MODEL_URL,
# MODEL_KEY and MODEL_CONTEXT.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
[[ $# -gt 0 && -n ${AGENTRUN_TEST_HOST:-} ]] || usage

export MODEL MODEL_URL MODEL_KEY MODEL_CONTEXT
if [ -n "${MODEL_URL:-}" ]; then
  [ -n "${MODEL:-}" ] || die "MODEL_URL needs MODEL, the model's name at that server"
  exec "$@"
fi
[ -z "${MODEL:-}" ] || die "MODEL needs MODEL_URL. To serve a model of your choice here, set MODEL_FILE"

MODEL=$(basename "${MODEL_FILE:-SmolLM2-135M-Instruct}" .gguf)
: "${MODEL_CONTEXT:=8192}"
# Pods reach it only on all interfaces, so it takes a key.
MODEL_KEY=$(head -c 32 /dev/urandom | sha256)
log=$root/bin/llama-server.log
mkdir -p "$root/bin"
say "Starting $MODEL in llama.cpp, whose log is bin/llama-server.log"
: >"$log"
LLAMA_API_KEY=$MODEL_KEY "$root/hack/llama.sh" serve --host 0.0.0.0 --port 0 >"$log" 2>&1 &
server=$!
# It would finish the prompt that it is reading before it heeded any other signal.
trap 'kill -KILL "$server" 2>/dev/null; wait "$server" 2>/dev/null || true' EXIT
MODEL_URL=http://$AGENTRUN_TEST_HOST:$(logged_port "$server" "$log")/v1
"$@"
