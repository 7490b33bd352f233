#!/bin/sh
# Usage: agree.sh LINUX_COMMAND WINDOWS_COMMAND FOLDER
# Both commands do the same jobs, on paths outside ASCII, and must write the same bytes.
set -eu

linux=$(realpath "$1")
windows=$(realpath "$2")
rm -rf "$3"
mkdir -p "$3/linux/Győr 人" "$3/windows/Győr 人"
cd "$3"

# Usage: on_both FILE_FOR_STANDARD_OUTPUT ARGUMENT...
on_both() {
    printed=$1
    shift
    (cd "linux/Győr 人" && "$linux" "$@" > "$printed")
    (cd "windows/Győr 人" && wine "$windows" "$@" > "$printed")
}

on_both synth.txt synth adatő.csv --test-output 新.csv --n-classes 240 --n-samples-per-class 8 --n-features-out 90
on_both ranking.csv screen adatő.csv szűrt.csv -r 20
on_both train.txt train adatő.csv --model erdő.rfms --n-trees 5
on_both train.txt train adatő.csv --model erdő.rfms --n-trees 10 --screen 20
on_both labels.csv predict erdő.rfms 新.csv --probabilities

# A matcher's training agrees across systems only to a tolerance, so both use Linux's matcher and gallery.
"$linux" train "linux/Győr 人/adatő.csv" --model matcher --classifier matcher --estimate=false
"$linux" enrol matcher gallery "linux/Győr 人/adatő.csv"
on_both decisions.csv verify ../../matcher ../../gallery 新.csv

# And Linux reads a gallery that Windows wrote.
wine "$windows" enrol matcher 人.gallery "linux/Győr 人/adatő.csv"
"$linux" verify matcher 人.gallery "linux/Győr 人/新.csv" | cmp - "linux/Győr 人/decisions.csv"

diff --recursive --brief linux windows
