#!/bin/sh
# Usage: check.sh AUDITWHEEL WHEEL FOLDER
# Installs the wheel in an empty environment in FOLDER, and runs the main job there with no Rust on the path.
set -eu

"$1" show "$2" | tr '\n' ' ' | grep -E 'consistent with the following platform tag: "manylinux_2_(5|12|17)_'

rm -rf "$3"
python3 -m venv "$3/env"
folder=$(realpath "$3")
job=$(realpath "$(dirname "$0")/main_job.py")
wheel=$(realpath "$2")

cd "$folder"
PATH="$folder/env/bin"
pip install --quiet --only-binary :all: "$wheel"
python "$job"
rfms inspect forest.rfms > forest.txt
