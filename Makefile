# make test        installs what is missing, then runs the lints and every test
# make bench       runs rfms beside its peers: make bench DATA=folder [SECTIONS="paper fitting"]
# make test-neon   runs the tests of the kernels and the screen on 64-bit Arm, under qemu

VENV := .venv
BUILD := build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
C_SOURCES = $(shell find include tests examples benches cmake -name node_modules -prune -o \
	\( -name '*.[ch]' -o -name '*.[ch]pp' \) ! -name rfms.h -print)

# Each of the builds runs once, and is quicker without keeping what a second would need.
export CARGO_INCREMENTAL ?= 0

.PHONY: test tools lint test-rust test-c test-python test-neon bench clean
.NOTPARALLEL:

test: lint test-rust test-c test-python

tools:
	scripts/install-tools.sh

$(VENV)/installed: bindings/python/requirements-dev.txt | tools
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet -r $<
	touch $@

lint: tools $(VENV)/installed
	cargo fmt --check
	rustfmt --check --edition 2024 $(shell find fuzz -name target -prune -o -name "*.rs" -print)
	cargo clippy --locked --all-targets -- -D warnings
	clang-format --dry-run -Werror $(C_SOURCES)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

# The second part holds the narrower kernels to the same ranking.
test-rust: tools
	cargo test --locked
	for level in portable avx2; do RFMS_SIMD=$$level cargo test --locked --test api ::one_ || exit; done

test-c: tools
	cmake -S . -B $(BUILD)/test -DRFMS_CARGO_PROFILE=dev -DRFMS_CARGO_TARGET_DIR=$(CURDIR)/target
	cmake --build $(BUILD)/test --parallel $(JOBS)
	ctest --test-dir $(BUILD)/test --parallel $(JOBS) --output-on-failure

test-python: $(VENV)/installed
	VIRTUAL_ENV=$(CURDIR)/$(VENV) $(VENV)/bin/maturin develop
	$(VENV)/bin/pytest -q

test-neon:
	scripts/test-neon.sh

bench: tools
	python3 -m venv $(BUILD)/peers
	$(BUILD)/peers/bin/pip install --quiet -r benches/requirements.txt .
	$(BUILD)/peers/bin/python -m benches --work $(BUILD)/bench $(if $(DATA),--data $(DATA)) $(SECTIONS)

clean:
	rm -rf target $(BUILD) $(VENV)
