#!/bin/sh
# Installs those of the named Debian packages that are missing.
set -eu

if ! command -v apt-get > /dev/null; then
    echo "Without apt-get, nothing is installed. The tests need the equivalents of: $*" >&2
    exit 0
fi
missing=
for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2> /dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0
[ "$(id -u)" = 0 ] && root= || root=sudo
$root apt-get update -qq
$root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
