#!/usr/bin/env bash
# Prints the path of a tar of npm's cache for the benchmark's project, which lets a pod
# without a route out run `npm ci`. It is downloaded on first use.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

project=$root/test/bench/testdata/shop

fill_cache() {
  local agents
  agents=$("$root/hack/agents.sh")
  say "Downloading the packages of the benchmark's project from npm (once)"
  mkdir "$1"
  cp -R "$project" "$1/project"
  (cd "$1/project" && PATH=$agents/node/bin:$PATH npm ci --cache "$1/cache" --ignore-scripts --no-audit --no-fund --no-update-notifier)
  tar -cf "$1/cache.tar" -C "$1/cache" _cacache/content-v2
  rm -r "$1/project" "$1/cache"
}

dir=$cache/tools/npm-cache-$(digest <"$project/package-lock.json")
cached "$dir" fill_cache
echo "$dir/cache.tar"
