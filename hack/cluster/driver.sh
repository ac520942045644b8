# Picks the cluster's driver and sources it. Each driver defines:
#
#   cluster_up, cluster_down, cluster_running, cluster_exec CMD..., cluster_load FILE
#   load_image REF BASE DIR ENTRYPOINT   load the files under DIR on top of BASE: manager or worker
#   load_test_images                     load $user_image and $no_git_image
#   load_agents_image REF                load the worker's base with the pinned ACP agents
#   node_ctr ARG...                      `ctr` on the node
#   kill_api                             kill the API server, which then starts again by itself
# shellcheck shell=bash

# shellcheck source=hack/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

cluster=${AGENTRUN_CLUSTER:-agentrun}
[[ $cluster =~ ^[a-z0-9][a-z0-9-]{0,31}$ ]] ||
  die "AGENTRUN_CLUSTER must be at most 32 lower-case letters, digits and dashes"

# Not under the cache: it holds sockets, whose paths must be short.
local_clusters=/var/lib/agentrun-clusters

# A user's own image: sh and git, root by default, and nothing of ours.
user_image=agentrun.test/user:1
no_git_image=agentrun.test/no-git:1

if [ -n "${AGENTRUN_CLUSTER_DRIVER:-}" ]; then
  driver=$AGENTRUN_CLUSTER_DRIVER
elif [ ! -d "$local_clusters/$cluster" ] && docker info >/dev/null 2>&1; then
  driver=kind
else
  driver=local
fi

case $driver in
  kind)
    # shellcheck source=hack/cluster/kind.sh
    source "$root/hack/cluster/kind.sh"
    ;;
  local)
    # shellcheck source=hack/cluster/local.sh
    source "$root/hack/cluster/local.sh"
    ;;
  *) die "AGENTRUN_CLUSTER_DRIVER must be kind or local" ;;
esac

need_cluster() { cluster_running || die "the cluster $cluster is not running: run 'hack/cluster.sh up'"; }

# retry SECONDS CMD...
retry() {
  local end=$((SECONDS + $1))
  shift
  until "$@" >/dev/null 2>&1; do
    [ $SECONDS -lt $end ] || { echo "gave up on: $*" >&2; return 1; }
    sleep 0.2
  done
}

restart_api() {
  kill_api
  # Until the process is gone, it would still answer.
  sleep 1
  retry 180 api_ready
}

api_ready() (cluster_exec kubectl get --raw /readyz --request-timeout 5s)

node_images() { node_ctr images "$@"; }

has_image() { [ -n "$(node_images ls -q "name==\"$1\"")" ]; }

# prune_images REF drops the image's other tags, which every rebuild would otherwise add to.
# It spares those that a pod names: one that has yet to start could never pull its image again.
prune_images() {
  local name digest keep
  keep=" $1 $("$root/hack/cluster.sh" exec kubectl get pods --all-namespaces -o 'jsonpath={.items[*].spec..image}' | tr ' ' '\n' | sort -u | tr '\n' ' ') "
  node_images ls | awk -v keep="$keep" -v prefix="${1%:*}:" 'index($1, prefix) == 1 && !index(keep, " " $1 " ") { print $3 }' |
    while read -r digest; do
      # containerd also names each image by its id, and keeps it while any name is left.
      for name in $(node_images ls -q "target.digest==\"$digest\""); do node_images rm "$name" >/dev/null; done
    done
}
