#!/bin/sh
# Usage: test-arm.sh 32|64
# Runs the tests of the embedded library under qemu. The screen's tests hold checksums, so they show that
# Arm gives the ranking that x86-64 gives.
set -eu

case $1 in
32) target=armv7-unknown-linux-gnueabihf gnu=arm-linux-gnueabihf debian=armhf qemu=qemu-arm ;;
64) target=aarch64-unknown-linux-gnu gnu=aarch64-linux-gnu debian=arm64 qemu=qemu-aarch64 ;;
*) echo "Usage: $0 32|64" >&2 && exit 2 ;;
esac
"$(dirname "$0")/apt-install.sh" qemu-user gcc-$gnu libc6-dev-$debian-cross
rustup target add $target

run() {
    cargo test --locked --no-default-features --target $target --config "target.$target.linker='$gnu-gcc'" \
        --config "target.$target.runner='$qemu -L /usr/$gnu'" "$@"
}

# The tests left out train many models to check statistics, which takes minutes each under emulation.
run --lib -- --skip evaluate::
run --test api -- --exact $(cat tests/api/portable.txt)
