#!/bin/sh
# Usage: archive.sh BUILD_FOLDER SYSTEM tar.gz|zip
# Packs what `cmake --install` copies as dist/rfms-VERSION-SYSTEM.tar.gz or .zip.
set -eu

name=rfms-$(cargo pkgid | sed 's/.*[#@]//')-$2
archive=$PWD/dist/$name.$3
rm -rf "$1/archive"
cmake --install "$1" --prefix "$1/archive/$name" --strip
mkdir -p dist
cd "$1/archive"
case $3 in
zip) cmake -E tar cf "$archive" --format=zip "$name" ;;
*) tar --create --gzip --owner=0 --group=0 --file "$archive" "$name" ;;
esac
