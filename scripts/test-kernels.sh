#!/bin/sh
# Runs the tests whose results could depend on the processor again, on each narrower instruction set.
set -eu

tests=$(cat tests/api/portable.txt)

# A name that matches nothing would pass.
known=$(cargo test --locked --quiet --test api -- --list)
for test in $tests; do
    echo "$known" | grep -qx "$test: test" || { echo "tests/api/portable.txt: there is no test $test" >&2; exit 1; }
done
for level in portable avx2; do
    RFMS_SIMD=$level cargo test --locked --test api -- --exact $tests
done
