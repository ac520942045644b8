#!/usr/bin/env bash
# Writes a release into dist/, or into $DIST.
#
#   make dist [REGISTRY=registry.example.com/team] [VERSION=1.2.3] [PLATFORMS='linux/amd64 darwin/arm64']
#
# Each platform gets the plugin, and each Linux one the images too. DOWNLOAD_URL is the folder
# in which the krew manifest says that the plugin's archives are.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=hack/builder.sh
source "$root/hack/builder.sh"
# shellcheck source=hack/dist/plugin.sh
source "$root/hack/dist/plugin.sh"

# Names under .invalid never resolve, so nobody else can serve them.
export REGISTRY=${REGISTRY:-registry.invalid}
REGISTRY=${REGISTRY%/}
DOWNLOAD_URL=${DOWNLOAD_URL:-https://downloads.invalid}
VERSION=$(version)
export VERSION
read -ra platforms <<<"${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}"
for platform in "${platforms[@]}"; do
  [[ $platform =~ ^(linux|darwin|windows)/(amd64|arm64)$ ]] || die "PLATFORMS: $platform is not linux, darwin or windows with /amd64 or /arm64"
done
dist=${DIST:-$root/dist}
[[ $dist = "$root/dist" || -f $dist/checksums.txt || -z $(ls -A "$dist" 2>/dev/null) ]] || die "DIST: $dist holds something other than a release"

# images ARCH
images() {
  local name
  choose_builder
  build_product "$1" "$REGISTRY"/agentrun-{manager,worker}:"$VERSION" --quiet >/dev/null
  for name in manager worker; do
    save_image "$REGISTRY/agentrun-$name:$VERSION" "$out/agentrun-$name-linux-$1.tar"
  done
}

# A run that fails leaves the last release as it was.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
out=$work/dist
"$root/hack/dist/manifests.sh" "$out"
for platform in "${platforms[@]}"; do
  say "Building $VERSION for $platform"
  plugin "$platform"
  [[ $platform != linux/* ]] || images "${platform#*/}"
done
krew_manifest "${platforms[@]}" >"$out/krew.yaml"
cp "$root/examples/demo.yaml" "$root/hack/dist/push.sh" "$out"
echo "$VERSION" >"$out/VERSION"
for file in "$out"/*; do echo "$(sha256 <"$file")  ${file##*/}"; done >"$work/checksums.txt"
mv "$work/checksums.txt" "$out"

rm -rf "$dist"
mkdir -p "$(dirname "$dist")"
mv "$out" "$dist"
say "Wrote $dist, for the images $REGISTRY/agentrun-{manager,worker}:$VERSION. Next: docs/guides/install.md"
