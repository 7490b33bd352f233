#!/bin/sh
# Runs the tests of the kernels, the forests and the screen on 64-bit Arm, under qemu. The screen's
# tests hold checksums, so they show that NEON gives the ranking that the other kernels give.
set -eu

target=aarch64-unknown-linux-gnu
"$(dirname "$0")/apt-install.sh" qemu-user-static gcc-aarch64-linux-gnu libc6-dev-arm64-cross
rustup target add $target

export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64-static -L /usr/aarch64-linux-gnu"
run() { cargo test --locked --no-default-features --target $target "$@"; }
run --lib -- tree:: linalg::
run --test api ::one_
