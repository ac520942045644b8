#!/usr/bin/env bash
# Prints the folder with GitHub's descriptions of its REST and GraphQL APIs, fetching them from npm on first use.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

rest=24.0.0 graphql=16.0.0

fetch() {
  mkdir "$1"
  cd "$1"
  npm install --prefix . --silent --ignore-scripts "@octokit/graphql-schema@$graphql"
  # The package holds many editions, so only one is unpacked.
  tar -xzf "$(npm pack --silent "@octokit/openapi@$rest")" --strip-components 2 package/generated/api.github.com.json
  rm ./*.tgz
}

dir=$cache/tools/github-api-$rest-$graphql
cached "$dir" fetch
echo "$dir"
