# Shared by the scripts in this folder.
# shellcheck shell=bash disable=SC2034

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/agentrun

# The same flags everywhere, so that one build cache serves tests, lint and images, in every checkout.
export CGO_ENABLED=0
GOFLAGS=$(go env GOFLAGS 2>/dev/null || true)
[[ $GOFLAGS == *-trimpath* ]] || GOFLAGS+=' -trimpath'
export GOFLAGS
# Without this, the client of Google Cloud Storage brings Envoy's API into the manager's memory. The Dockerfile has it too.
image_tags=disable_grpc_modules

say() { echo "==> $*" >&2; }
die() { echo "error: $*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

# usage prints the comment that opens the script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

# run TOOL ARG... runs a pinned tool.
run() {
  local tool
  tool=$("$root/hack/tool.sh" "$1") || return
  "$tool" "${@:2}"
}

sha256() { if have sha256sum; then sha256sum; else shasum -a 256; fi | cut -d' ' -f1; }

# digest names its standard input in twelve characters.
digest() { sha256 | cut -c1-12; }

# cached DIR CMD... runs `CMD... NEW_DIR` unless DIR exists, then renames NEW_DIR to DIR,
# so that an interrupted or concurrent run never leaves half of one.
cached() {
  local dir=$1 work
  shift
  [ ! -e "$dir" ] || return 0
  mkdir -p "${dir%/*}"
  work=$(mktemp -d "$dir.XXXXXX")
  (
    trap 'rm -rf "$work"' EXIT
    "$@" "$work/new" >&2
    [ -e "$dir" ] || mv "$work/new" "$dir"
  )
}

# logged_port PID LOG prints the port that a starting server has picked, once it says that it listens.
logged_port() {
  until grep -i -m1 -oE 'listening on [^ ]*:[0-9]+' "$2" | grep -oE '[0-9]+$'; do
    kill -0 "$1" 2>/dev/null || die "the server has stopped: $(tail "$2")"
    sleep 0.2
  done
}

# version prints $VERSION, else the commit's tag. Other trees get one that follows their content,
# so that a node never takes an older image of the same name.
version() {
  local version=${VERSION:-} changes
  if [ -z "$version" ] && git -C "$root" rev-parse HEAD >/dev/null 2>&1; then
    version=$(git -C "$root" describe --tags --match 'v[0-9]*' 2>/dev/null || echo "0.0.0-g$(git -C "$root" rev-parse --short=8 HEAD)")
    changes=$(git -C "$root" diff HEAD)
    [ -z "$changes" ] || version+=-dirty$(digest <<<"$changes")
  fi
  [[ ${version:=0.0.0-dev} =~ ^v?([0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?)$ ]] || die "VERSION must look like 1.2.3 or 1.2.3-rc.1, not $version"
  echo "${BASH_REMATCH[1]}"
}

# compile OS/ARCH DIR COMMAND... builds commands for release.
compile() {
  local stamp commands=("${@:3}")
  stamp=$(version)
  GOOS=${1%/*} GOARCH=${1#*/} go -C "$root" build -tags "$image_tags" -o "$2/" \
    -ldflags="-s -w -X agentrun.dev/agentrun/internal/system/version.stamp=$stamp" "${commands[@]/#/./cmd/}"
  chmod a+rx "$2"/*
}

apt_install() {
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-remove --no-install-recommends "$@" >/dev/null
}

# conda_install PACKAGE... DIR
conda_install() {
  say "Installing ${*:1:$#-1} from conda-forge"
  micromamba create -y -q --override-channels -c conda-forge -p "${!#}" "${@:1:$#-1}"
}

# The newest Kubernetes on conda-forge, for envtest and the Docker-free cluster.
kubernetes_version=1.34
control_plane=$cache/tools/kubernetes-$kubernetes_version

install_control_plane() {
  cached "$control_plane" conda_install "kubernetes-server=$kubernetes_version" "kubernetes-client=$kubernetes_version"
}

# need_kubectl puts a pinned kubectl on PATH, unless the user has one.
need_kubectl() {
  local tool
  if have kubectl; then
    return
  elif [ "$(uname)" = Linux ] && have micromamba; then
    install_control_plane
    export PATH=$control_plane/bin:$PATH
  else
    tool=$("$root/hack/tool.sh" kubectl)
    export PATH=${tool%/*}:$PATH
  fi
}

# worker_image MANAGER_IMAGE names the worker image that goes with a manager image.
worker_image() {
  local name=${1##*/}
  local registry=${1%"$name"} repository=${name%%:*}
  case $name in
    *@*) die "$1 is a digest, so the worker's image can't be named after it: set WORKER_IMG" ;;
  esac
  case $repository in
    *manager) echo "$registry${repository%manager}worker${name#"$repository"}" ;;
    *) echo "$registry$repository-worker${name#"$repository"}" ;;
  esac
}
