#!/usr/bin/env bash
# The operator of the commit in hack/upgrade-from, for the upgrade test.
#
#   hack/previous.sh build    compile it, once
#   hack/previous.sh plugin   print the path of its kubectl plugin
#   hack/previous.sh deploy   deploy it on the throw-away cluster, with its own manifests and script
set -euo pipefail
# shellcheck source=hack/cluster/driver.sh
source "$(dirname "$0")/cluster/driver.sh"
cd "$root"

commit=$(<hack/upgrade-from)
tree=$cache/previous/$commit

build_tree() {
  say "Compiling the operator of the commit $commit (once)"
  git cat-file -e "$commit^{commit}" 2>/dev/null || git fetch --quiet origin "$commit" ||
    die "the commit in hack/upgrade-from is neither in this clone nor in its origin"
  mkdir "$1"
  git archive "$commit" | tar -x -C "$1"
  GOOS=linux go -C "$1" build -buildvcs=false -ldflags='-s -w' -o images/manager/ ./cmd/manager
  GOOS=linux go -C "$1" build -buildvcs=false -ldflags='-s -w' -o images/worker/usr/local/bin/ ./cmd/agentrun
  chmod -R u=rwX,go=rX "$1/images"
}

build_plugin() { go -C "$tree" build -buildvcs=false -ldflags='-s -w' -o "$1/" ./cmd/kubectl-agentrun; }

build() {
  cached "$tree" build_tree
  cached "$tree/plugin" build_plugin
}

plugin() {
  build
  echo "$tree/plugin/kubectl-agentrun"
}

deploy() {
  local manager=agentrun.test/previous-manager:${commit:0:12} worker=agentrun.test/previous-worker:${commit:0:12}
  need_cluster
  build
  load_image "$manager" manager "$tree/images/manager" /manager
  load_image "$worker" worker "$tree/images/worker" agentrun
  hack/cluster.sh exec "$tree/hack/deploy.sh" "$manager" "$worker"
}

case $* in
  build | plugin | deploy) "$1" ;;
  *) usage ;;
esac
