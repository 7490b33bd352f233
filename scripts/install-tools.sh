#!/bin/sh
# Installs what the tests and benchmarks need, apart from Rust itself.
set -eu

packages="g++ cmake pkg-config valgrind locales time qtbase5-dev qt6-base-dev fonts-dejavu-core"
command -v npm > /dev/null || packages="$packages nodejs npm"
python3 -c 'import ensurepip' 2> /dev/null || packages="$packages python3-venv"
"$(dirname "$0")/apt-install.sh" $packages

cargo fmt --version > /dev/null 2>&1 || rustup component add rustfmt
cargo clippy --version > /dev/null 2>&1 || rustup component add clippy
