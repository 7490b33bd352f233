# Each target installs what it needs on Debian or Ubuntu, apart from Rust itself.
#
# make test           the lints and the tests: lint, test-rust, test-c and test-python
# make test-release   what is shipped: the installed tree, the embedded library's size, the wheel
# make bench          rfms beside its peers: make bench DATA=folder [SECTIONS="paper fitting"]
# make test-neon      the tests of the kernels and the screen on 64-bit Arm, under qemu

VENV := .venv
BUILD := build
TOOLS := $(BUILD)/tools
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
C_SOURCES = $(shell find include tests examples benches cmake -name node_modules -prune -o \
	\( -name '*.[ch]' -o -name '*.[ch]pp' \) ! -name rfms.h -print)
CTEST := ctest --parallel $(JOBS) --output-on-failure --no-tests=error
SHARED_SUFFIX := $(if $(filter Darwin,$(shell uname)),dylib,so)

# Each of the builds runs once, and is quicker without keeping what a second would need.
export CARGO_INCREMENTAL ?= 0
# Cargo and CMake count their own jobs.
unexport MAKEFLAGS

.PHONY: test tools lint library test-rust test-c test-python test-release test-install test-wheel \
	check-fuzz wheel test-neon bench clean

# Much of each part uses one core, so they run side by side.
test: tools
	$(MAKE) --jobs=$(JOBS) --output-sync=line JOBS=$(JOBS) test-rust lint test-c test-python

tools:
	scripts/install-tools.sh

$(VENV)/installed: bindings/python/requirements-dev.txt | tools
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet -r $<
	touch $@

lint: tools $(VENV)/installed
	cargo fmt --check
	rustfmt --check --edition 2024 $(shell find fuzz -name target -prune -o -name "*.rs" -print)
	clang-format --dry-run -Werror $(C_SOURCES)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	cargo clippy --locked --all-targets -- -D warnings

# The one build that the tests of Rust, C and Python share. With --examples, Cargo gives the dependencies
# the features that they have in `cargo test`, which therefore builds none of this again.
library: tools
	cargo build --locked --lib --bins --examples

test-rust: library
	cargo test --locked
	scripts/test-kernels.sh

test-c: library
	cmake -S . -B $(BUILD)/test -DRFMS_PREBUILT_DIR=$(CURDIR)/target/debug
	cmake --build $(BUILD)/test --parallel $(JOBS)
	$(CTEST) --test-dir $(BUILD)/test

test-python: library $(VENV)/installed
	$(VENV)/bin/python scripts/develop.py target/debug/librfms.$(SHARED_SUFFIX)
	$(VENV)/bin/pytest -q

test-release: tools
	$(MAKE) --jobs=$(JOBS) --output-sync=line JOBS=$(JOBS) test-install test-wheel check-fuzz

test-install: tools
	cmake -S . -B $(BUILD)/release
	cmake --build $(BUILD)/release --target rfms_command c_test_reload
	$(CTEST) --test-dir $(BUILD)/release --label-regex release

check-fuzz: tools
	cp Cargo.lock fuzz
	cargo clippy --manifest-path fuzz/Cargo.toml -- -D warnings

$(TOOLS)/installed: scripts/requirements-dist.txt | tools
	python3 -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet -r $<
	touch $@

# Zig links against an old glibc, so that the wheel runs on older systems than the one that builds it.
wheel: $(TOOLS)/installed
	rm -f dist/*.whl
	PATH="$(abspath $(TOOLS))/bin:$$PATH" maturin build --locked --release --strip --zig \
		--compatibility manylinux2014 --out dist

test-wheel: wheel
	tests/wheel/check.sh $(TOOLS)/bin/auditwheel dist/*.whl $(BUILD)/wheel

test-neon:
	scripts/test-neon.sh

bench: tools
	python3 -m venv $(BUILD)/peers
	$(BUILD)/peers/bin/pip install --quiet -r benches/requirements.txt .
	$(BUILD)/peers/bin/python -m benches --work $(BUILD)/bench $(if $(DATA),--data $(DATA)) $(SECTIONS)

clean:
	rm -rf target fuzz/target dist $(BUILD) $(VENV)
