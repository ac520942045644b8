#!/usr/bin/env bash
# Writes the manifests and the chart of a release. All of them come from config/.
#
#   REGISTRY=... VERSION=... hack/dist/manifests.sh DIR
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=hack/kustomize.sh
source "$root/hack/kustomize.sh"

[[ $# = 1 && -n ${REGISTRY:-} && -n ${VERSION:-} ]] || usage
[[ $REGISTRY =~ ^[A-Za-z0-9.-]+(:[0-9]+)?(/[a-z0-9._-]+)*$ ]] ||
  die "REGISTRY must look like registry.example.com/team, with no scheme and a lower-case path, not $REGISTRY"
out=$1
default=$root/config/default
images=$(with_images "$REGISTRY"/agentrun-{manager,worker}:"$VERSION")
mkdir -p "$out"

render "$default" "$images" >"$out/install.yaml"
render "$root/config/overlays/openshift" "$images" >"$out/openshift.yaml"
render "$root/config/monitoring" "" >"$out/monitoring.yaml"
render "$default" "$images
  - target: {labelSelector: agentrun.dev/keep-on-undeploy}
    patch: '{\$patch: delete, kind: any, metadata: {name: any}}'" >"$out/uninstall.yaml"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chart=$work/agentrun
cp -R "$root/config/chart" "$chart"
sed "s|registry.invalid|$REGISTRY|" "$root/config/chart/values.yaml" >"$chart/values.yaml"
# The chart cannot run kustomize, so it carries each choice of components, with the CRDs apart.
mkdir -p "$chart/manifests/crds"
for variant in default{,+s3}{,+namespaces}{,+assigned-uid}; do
  components=${variant#default}
  components=${components//+/,components/}
  mkdir "$chart/manifests/$variant"
  render "$default" "components: [${components#,}]" --output "$chart/manifests/$variant"
  mv "$chart/manifests/$variant"/*_customresourcedefinition_* "$chart/manifests/crds"
done
cp "$root/config/overlays/namespaces/role_binding.yaml" "$chart/manifests"
cp "$root/config/components/record-users/policy.yaml" "$chart/manifests/record_users.yaml"
run helm package "$chart" --version "$VERSION" --app-version "$VERSION" --destination "$out" >/dev/null
