#!/usr/bin/env bash
# Prints the path of Gitea, the forge of the end-to-end tests. It installs one if there is none.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

gitea=$cache/tools/gitea
if [ ! -d "$gitea" ] && ! have micromamba; then
  command -v gitea || die "the tests of triggers need micromamba, or Gitea 1.25 on PATH"
  exit
fi
cached "$gitea" conda_install gitea=1.25
echo "$gitea/bin/gitea"
