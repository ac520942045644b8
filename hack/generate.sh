#!/usr/bin/env bash
# Writes the generated files.
#
#   hack/generate.sh api | proto | rbac   one part, which needs only its own sources
#   hack/generate.sh all
#   hack/generate.sh check                fail if any is out of date, and change nothing
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$root"

api() {
  run controller-gen object crd paths=./api/... output:crd:dir=config/crd
  go run ./hack/freeze-spec
}

proto() {
  local messages services
  messages=$(hack/tool.sh protoc-gen-go)
  services=$(hack/tool.sh protoc-gen-connect-go)
  PATH=${messages%/*}:${services%/*}:$PATH run buf generate
}

rbac() {
  local paths=() dir
  # Naming only the packages with markers saves loading all the others.
  while read -r dir; do
    paths+=("paths=./$dir")
  done < <(grep -rls --include='*.go' '+kubebuilder:rbac' cmd controllers internal | sed 's|/[^/]*$||' | sort -u)
  [ ${#paths[@]} -gt 0 ] || die "no +kubebuilder:rbac markers under cmd, controllers or internal"
  run controller-gen rbac:roleName=agentrun-manager "${paths[@]}" output:rbac:dir=config/rbac
}

all() { api; proto; rbac; }

# check regenerates in a copy, so that it needs neither git nor a clean tree.
check() {
  local dir generated=(api proto config)
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cp -R go.mod go.sum buf.yaml buf.gen.yaml hack cmd controllers internal "${generated[@]}" "$work"
  # A file whose source is gone should show up too.
  rm -f "$work"/config/crd/agentrun.dev_*.yaml
  find "$work/proto" -name '*.go' -exec grep -q '^// Code generated' {} \; -delete
  "$work/hack/generate.sh" all
  for dir in "${generated[@]}"; do
    diff -ru "$dir" "$work/$dir" || die "generated files in $dir are out of date: run 'make generate'"
  done
}

case ${1:-} in
  api | proto | rbac | all | check) "$1" ;;
  *) usage ;;
esac
