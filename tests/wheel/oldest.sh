#!/bin/sh
# Usage: oldest.sh UV WHEEL FOLDER
# Tests the wheel in FOLDER, beside the oldest versions that pyproject.toml allows. Run it from the root.
set -eu

rm -rf "$3"
"$1" venv --quiet --python python3 "$3"
"$1" pip install --quiet --python "$3" --only-binary :all: --resolution lowest-direct \
    --requirements pyproject.toml --all-extras --group oldest "$2"
# That file checks against shap and onnxruntime, which need newer versions.
"$3/bin/pytest" -q --ignore bindings/python/tests/test_explain.py
