#!/bin/sh
# Runs the tests whose results depend on the kernels again, on each narrower instruction set.
set -eu

set -- \
    forest::one_full_tree_sends_every_training_row_to_its_own_leaf \
    forest::one_row_agrees_with_batches_of_any_size \
    forest::rows_batches_and_loaded_models_give_the_same_bits \
    screen::one_seed_gives_one_ranking_whatever_the_threads_layout_and_machine

# A name that matches nothing would pass.
known=$(cargo test --locked --quiet --test api -- --list)
for test in "$@"; do
    echo "$known" | grep -qx "$test: test" || { echo "$0: there is no test $test" >&2; exit 1; }
done
for level in portable avx2; do
    RFMS_SIMD=$level cargo test --locked --test api -- --exact "$@"
done
