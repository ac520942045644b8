#!/usr/bin/env bash
# Prints the path of a program that enforces NetworkPolicies on the Docker-free cluster,
# installing it on first use. On kind, which enforces them by itself, it prints nothing.
set -euo pipefail
# shellcheck source=hack/cluster/driver.sh
source "$(dirname "$0")/cluster/driver.sh"

[ "$driver" = local ] || exit 0
have ipset || apt_install ipset >&2
"$root/hack/tool.sh" firewall
