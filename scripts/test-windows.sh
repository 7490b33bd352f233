#!/bin/sh
# Usage: test-windows.sh FOLDER WHEEL_FOLDER
# Builds for Windows in FOLDER and runs the tests under Wine. WHEEL_FOLDER is what tests/wheel/check.sh left.
set -eu

scripts/install-mingw.sh
scripts/apt-install.sh wine wine64
mkdir -p "$1"
build=$(realpath "$1")
wheel=$(realpath "$2")

# Wine takes the encoding of file names from the locale. The overrides keep it from offering Mono and Gecko.
export LC_ALL=C.UTF-8 WINEPREFIX="$build/wine" WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml=
mkdir -p "$WINEPREFIX"
# Left to itself, Wine starts and stops its services around each test, and they hold the test's pipes open.
wineserver --persistent
trap 'wineserver --kill' EXIT
wine wineboot > "$build/wineboot.log" 2>&1
prng="$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
[ -e "$prng" ] || x86_64-w64-mingw32-gcc -shared -o "$prng" tests/windows/bcryptprimitives.c

cmake -S . -B "$build" --toolchain cmake/mingw-w64.cmake -DRFMS_CARGO_PROFILE=dev
cmake --build "$build" --parallel "$JOBS"
ctest --test-dir "$build" --parallel "$JOBS" --output-on-failure --no-tests=error

(cd "$wheel" && wine "$build/bin/same_bits.exe")
tests/windows/agree.sh "$wheel/env/bin/rfms" "$build/bin/rfms.exe" "$build/agree"

# The header's tests start a compiler, which a Windows program cannot do here.
CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine cargo test --locked --target x86_64-pc-windows-gnu \
    --target-dir "$build/cargo" --no-fail-fast --test api --test cli -- --skip header::
