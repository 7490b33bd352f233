#!/bin/sh
# Installs the compilers for Windows.
set -eu

"$(dirname "$0")/apt-install.sh" cmake g++-mingw-w64-x86-64-posix
rustup target add x86_64-pc-windows-gnu
