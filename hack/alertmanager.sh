#!/usr/bin/env bash
# Prints the path of Alertmanager. It unpacks Debian's if there is none on PATH.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

command -v alertmanager && exit

# Installing the package would start a service.
unpack() {
  have apt-get || die "the tests of webhooks need alertmanager on PATH"
  say "Unpacking Debian's Alertmanager"
  mkdir "$1"
  cd "$1"
  apt-cache show prometheus-alertmanager >/dev/null 2>&1 || apt-get update -qq
  apt-get download -qq prometheus-alertmanager
  dpkg-deb -x ./*.deb . && rm ./*.deb
}
cached "$cache/tools/alertmanager" unpack

# Debian's build reads its templates from one fixed place.
templates=/usr/share/prometheus/alertmanager
if [ ! -e $templates/default.tmpl ]; then
  [ "$(id -u)" = 0 ] || die "the tests of webhooks need alertmanager on PATH, or Debian's prometheus-alertmanager installed"
  install -D -m 644 -t $templates "$cache/tools/alertmanager$templates"/*.tmpl
fi
echo "$cache/tools/alertmanager/usr/bin/prometheus-alertmanager"
