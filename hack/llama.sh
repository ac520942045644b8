#!/usr/bin/env bash
# A real model on this machine, served by llama.cpp.
#
#   hack/llama.sh install        fetch llama.cpp and the model, once
#   hack/llama.sh serve ARG...   run llama-server with the model and ARG...
#
# MODEL_FILE is the path or URL of a GGUF file. The default is SmolLM2-135M-Instruct (Apache-2.0, 270 MB).
# MODEL_CONTEXT is the context size in tokens, and MODEL_THREADS the number of threads.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

small_model=HuggingFaceTB/SmolLM2-135M-Instruct
small_model_sha256=5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c

# need PROGRAM PACKAGE VERSION puts a program on PATH.
need() {
  local dir=$cache/tools/$2-$3
  if [ -d "$dir" ] || have micromamba; then
    cached "$dir" conda_install "$2=$3=cpu*"
    PATH=$dir/bin:$PATH
  fi
  have "$1" || die "this needs micromamba, or $2's $1 on PATH"
}

# fetch URL FILE
fetch() {
  say "Fetching $1"
  curl --fail --location --progress-bar --retry 3 --create-dirs --output "$2" "$1"
}

# convert_small_model FILE makes a GGUF file of the publisher's safetensors. llama.cpp's own
# converter needs PyTorch, and Ollama's does not. Ollama runs only for this, and calls nobody.
convert_small_model() (
  local work=$1.work file
  for file in config.json tokenizer.json tokenizer_config.json model.safetensors; do
    fetch "https://huggingface.co/$small_model/resolve/main/$file" "$work/source/$file"
  done
  [ "$(sha256 <"$work/source/model.safetensors")" = $small_model_sha256 ] || die "the weights of $small_model have changed"
  need ollama ollama 0.24.0
  say "Converting the model"
  export HOME=$work OLLAMA_MODELS=$work/models OLLAMA_NO_CLOUD=1
  OLLAMA_HOST=127.0.0.1:0 ollama serve >"$work/log" 2>&1 &
  ollama=$!
  trap 'kill "$ollama"' EXIT
  OLLAMA_HOST=127.0.0.1:$(logged_port "$ollama" "$work/log")
  export OLLAMA_HOST
  echo "FROM ./source" >"$work/Modelfile"
  ollama create small --file "$work/Modelfile" >>"$work/log" 2>&1 || die "Ollama failed: $(tail "$work/log")"
  file=$(ollama show small --modelfile | sed -n 's/^FROM //p')
  llama-quantize "$file" "$1" Q8_0 >"$work/log" 2>&1 || die "llama-quantize failed: $(tail "$work/log")"
)

[[ ${1:-} == install || ${1:-} == serve ]] || usage
need llama-server llama.cpp 9222
flags=(--jinja --parallel 1 --ctx-size "${MODEL_CONTEXT:-8192}" --threads "${MODEL_THREADS:--1}" --no-webui --offline)
case ${MODEL_FILE:-} in
  "")
    file=$cache/models/smollm2-135m-q8.gguf
    cached "$file" convert_small_model
    # The converter does not know this model's tokenizer. One CPU is enough for it.
    flags+=(--chat-template-file "$root/hack/model/tools.jinja" --temp 0 --override-kv tokenizer.ggml.pre=str:smollm --device none)
    ;;
  http://* | https://*)
    file=$cache/models/$(digest <<<"$MODEL_FILE").gguf
    cached "$file" fetch "$MODEL_FILE"
    ;;
  *)
    file=$MODEL_FILE
    [ -f "$file" ] || die "MODEL_FILE: there is no file $file"
    ;;
esac
[ "$1" = install ] || exec llama-server --model "$file" "${flags[@]}" "${@:2}"
