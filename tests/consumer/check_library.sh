#!/bin/sh
# Usage: check_library.sh LIBRARY [MOST_BYTES]
# Checks what a shared library exports, what it needs, and its size when stripped.
set -eu
export LC_ALL=C

fail() {
    echo "$1" >&2
    exit 1
}

exports=$(nm --dynamic --defined-only --format=just-symbols "$1")
echo "$exports" | grep -qx rfms_version || fail "rfms_version is not exported"
if echo "$exports" | grep -v '^rfms_'; then fail "these should not be exported"; fi

dynamic=$(readelf --dynamic "$1")
echo "$dynamic" | grep -q 'SONAME.*\[librfms\.so\.[0-9]' || fail "there is no SONAME"
echo "$dynamic" | grep -q NODELETE || fail "it was linked without -z nodelete"
if echo "$dynamic" | grep NEEDED | grep -Ev '\[(ld-linux.*|lib(c|m|dl|pthread|rt|gcc_s))\.so'; then
    fail "these are not part of the C runtime"
fi

strip -o stripped.so "$1"
bytes=$(wc -c <stripped.so)
echo "$bytes bytes when stripped"
[ "$bytes" -le "${2:-$bytes}" ] || fail "that is over the limit of $2"
