#!/bin/sh
# Runs the tests of the kernels, the forests and the screen on 64-bit Arm, under qemu. The screen's
# tests hold checksums, so they show that NEON gives the ranking that the other kernels give.
# usage: test-neon.sh WORK_FOLDER
set -eu

target=aarch64-unknown-linux-gnu
mkdir -p "$1"
work=$(cd "$1" && pwd)
"$(dirname "$0")/apt-install.sh" qemu-user-static gcc-aarch64-linux-gnu libc6-dev-arm64-cross

# Rust's library for Arm comes from conda-forge where micromamba is at hand, and otherwise from rustup.
if command -v micromamba > /dev/null; then
    [ -d "$work/rust" ] || micromamba create -q -y -p "$work/rust" -c conda-forge rust "rust-std-$target"
    PATH="$work/rust/bin:$PATH"
else
    rustup target add $target
fi

export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64-static -L /usr/aarch64-linux-gnu"
run() { cargo test --locked --no-default-features --target $target --target-dir "$work/target" "$@"; }
run --lib -- tree:: linalg::
run --test screen --test forest one_
