#!/usr/bin/env bash
# Runs a parent and three children on the throw-away cluster, which stays up afterwards.
#
#   hack/demo.sh         with a command agent: no account is needed
#   hack/demo.sh model   then with the built-in agent, on an Anthropic API key that it asks for (kind only)
set -euo pipefail
# shellcheck source=hack/cluster/driver.sh
source "$(dirname "$0")/cluster/driver.sh"
cd "$root"

kubectl="hack/cluster.sh exec kubectl"

# show ARG... runs kubectl, and prints the command first.
show() {
  printf '\n$ kubectl %s\n' "$*"
  $kubectl "$@"
}

# watch_run NAME prints a row whenever one changes, until the run is done. kubectl's own table
# would repeat a row at each write of its status, and shift its columns.
watch_run() {
  local format='%-12s %-17s %-17s %-9s %-21s %s\n' seen=$'\n' row name phase tree children watchdog message
  local fields='{.metadata.name}|{.status.phase}|{.status.treePhase}|{.status.childrenDone}|{.status.watchdogDeadline}|{.status.message}'
  printf '\nThe runs, as they change:\n'
  # shellcheck disable=SC2059 # The format is a constant.
  printf "$format" NAME PHASE TREE CHILDREN WATCHDOG MESSAGE
  exec 3< <(exec $kubectl get agentruns --watch -o "jsonpath=$fields"'{"\n"}')
  watcher=$!
  trap 'kill "$watcher" 2>/dev/null' EXIT
  while read -r -t 300 -u 3 row; do
    IFS='|' read -r name phase tree children watchdog message <<<"$row"
    [[ -n $phase && ($name == "$1" || $name == "$1"-*) && $seen != *$'\n'"$row"$'\n'* ]] || continue
    seen=$(awk -F '|' -v name="$name" '$1 != name' <<<"$seen")$'\n'$row$'\n'
    # shellcheck disable=SC2059
    printf "$format" "$name" "$phase" "$tree" "$children" "$watchdog" "$message"
    if [[ $name == "$1" && $phase =~ ^(Success|Error|Cancelled)$ ]]; then
      [ "$phase" = Success ] || die "the run did not succeed. See: $kubectl logs -l agentrun.dev/run=$1 --tail -1"
      return
    fi
  done
  die "the run has stopped changing. See: $kubectl describe agentrun $1"
}

# demonstrate NAME MANIFEST
demonstrate() {
  $kubectl delete agentrun "$1" --ignore-not-found --cascade=foreground >/dev/null
  show apply -f "$2"
  watch_run "$1"
  printf '\nResults:\n'
  $kubectl get agentruns --field-selector "spec.parent=$1" -o 'jsonpath={range .items[*]}  {.metadata.name}: {.status.result}{"\n"}{end}'
  $kubectl get agentrun "$1" -o 'jsonpath={.metadata.name}: {.status.result}{"\n"}'
}

store_key() {
  local key
  read -r -s -p "Anthropic API key (kept in a Secret of the throw-away cluster): " key || true
  echo >&2
  [ -n "$key" ] || die "no key was given"
  $kubectl delete secret llm --ignore-not-found >/dev/null
  # On standard input, so that it shows in no command line.
  printf %s "$key" | $kubectl create secret generic llm --from-file apiKey=/dev/stdin >/dev/null
}

next_steps() {
  cat <<END

The cluster is still up. Next:
  hack/cluster.sh exec bash                          a shell with kubectl set up for it; in there:
    kubectl get agentruns -o wide
    kubectl logs -l agentrun.dev/run=audit --tail -1   what the parent did, turn by turn
    kubectl apply -f examples/script.yaml              a run that waits: see docs/guides/getting-started.md
END
  [ "$driver" != kind ] ||
    echo "  hack/demo.sh model                                 the built-in agent, on your Anthropic API key"
  echo "  hack/cluster.sh down                               remove the cluster"
}

case $* in
  "")
    hack/dev.sh
    demonstrate audit examples/demo.yaml
    next_steps
    ;;
  model)
    [ "$driver" = kind ] || die "the Docker-free cluster has no route to a model's provider: this needs Docker, for kind"
    need_cluster
    store_key
    demonstrate licences examples/first-run.yaml
    ;;
  *) usage ;;
esac
