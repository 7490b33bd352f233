# Each target installs what it needs on Debian or Ubuntu, apart from Rust itself.
#
# make test           the tests: test-rust, test-c and test-python
# make lint           the formatters, linters and type checks
# make test-release   what is shipped: the installed tree, valgrind, the embedded library's size, the wheel
# make test-oldest    the wheel beside the oldest Python packages that it allows; part of test-release
# make bench          rfms beside its peers: make bench [DATA=folder] [SECTIONS="paper fitting"]
# make dist           the wheel, and the C archives for Linux and Windows, in dist/
# make test-windows   the Windows build, under Wine
# make test-arm       the embedded library on Arm, under qemu: test-arm32 and test-arm64
# make android, make ios, make macos   the embedded library for each, in dist/

VENV := .venv
BUILD := build
TOOLS := $(BUILD)/tools
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
C_SOURCES = $(shell find include tests examples benches cmake -name node_modules -prune -o \
	\( -name '*.[ch]' -o -name '*.[ch]pp' \) ! -name rfms.h -print)
# Without its level, the make that CMake starts does not announce every folder.
CMAKE_BUILD := MAKELEVEL= cmake --build
CTEST := ctest --parallel $(JOBS) --output-on-failure --no-tests=error
WITH_TOOLS := PATH="$(abspath $(TOOLS))/bin:$$PATH"
SHARED_SUFFIX := $(if $(filter Darwin,$(shell uname)),dylib,so)

# Each of the builds runs once, and is quicker without keeping what a second would need.
export CARGO_INCREMENTAL ?= 0
# Cargo and CMake count their own jobs.
unexport MAKEFLAGS MFLAGS

.PHONY: test tools lint library test-rust test-c test-python test-release release test-install \
	check-fuzz wheel test-wheel test-oldest dist dist-linux dist-windows test-windows test-arm test-neon \
	test-arm32 test-arm64 android ios macos bench clean

# Much of each part uses one core, so they run side by side.
test: tools
	$(MAKE) --jobs=$(JOBS) --output-sync=line JOBS=$(JOBS) test-rust test-c test-python

tools:
	scripts/install-tools.sh

$(VENV)/installed: bindings/python/requirements-dev.txt | tools
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --no-compile -r $<
	touch $@

lint: tools $(VENV)/installed
	cargo fmt --check
	rustfmt --check --edition 2024 $(shell find fuzz -name target -prune -o -name "*.rs" -print)
	$(VENV)/bin/clang-format --dry-run -Werror $(C_SOURCES)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	cargo clippy --locked --all-targets -- -D warnings

# The one build that the tests of Rust, C and Python share. With a test among its targets, Cargo gives the dependencies
# the features that they have in `cargo test`, which therefore builds none of this again.
library: tools
	cargo build --locked --lib --bins --test cli

test-rust: library
	cargo test --locked
	scripts/test-kernels.sh

test-c: library
	cmake -S . -B $(BUILD)/test -DRFMS_PREBUILT_DIR=$(CURDIR)/target/debug
	$(CMAKE_BUILD) $(BUILD)/test --parallel $(JOBS)
	$(CTEST) --test-dir $(BUILD)/test

test-python: library $(VENV)/installed
	$(VENV)/bin/python scripts/develop.py target/debug/librfms.$(SHARED_SUFFIX)
	$(VENV)/bin/pytest -q

test-release: tools
	$(MAKE) --jobs=$(JOBS) --output-sync=line JOBS=$(JOBS) test-install test-wheel test-oldest check-fuzz

release: tools
	cmake -S . -B $(BUILD)/release
	$(CMAKE_BUILD) $(BUILD)/release --target rfms_command

test-install: release
	$(CMAKE_BUILD) $(BUILD)/release --parallel $(JOBS) --target c_release_tests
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
	$(WITH_TOOLS) maturin build --locked --release --strip --zig --compatibility manylinux2014 --out dist

test-wheel: wheel
	tests/wheel/check.sh $(TOOLS)/bin/auditwheel dist/*.whl $(BUILD)/wheel

test-oldest: wheel
	tests/wheel/oldest.sh $(TOOLS)/bin/uv dist/*.whl $(BUILD)/oldest

dist: wheel dist-linux dist-windows

dist-linux: release
	scripts/archive.sh $(BUILD)/release linux-$(shell uname -m) tar.gz

dist-windows:
	scripts/install-mingw.sh
	cmake -S . -B $(BUILD)/windows-release --toolchain cmake/mingw-w64.cmake -DRFMS_BUILD_TESTS=OFF
	$(CMAKE_BUILD) $(BUILD)/windows-release
	scripts/archive.sh $(BUILD)/windows-release windows-x86_64 zip

# The wheel stands for Linux, whose results Windows must match.
test-windows: test-wheel
	JOBS=$(JOBS) MAKELEVEL= scripts/test-windows.sh $(BUILD)/windows $(BUILD)/wheel

test-arm: test-arm32 test-arm64
test-neon: test-arm64

test-arm32 test-arm64:
	scripts/test-arm.sh $(@:test-arm%=%)

# For another processor, name Rust's target: make android TARGET=armv7-linux-androideabi
android: TARGET = aarch64-linux-android
ios: TARGET = aarch64-apple-ios
macos: TARGET = aarch64-apple-darwin
EMBEDDED = rustc --locked --profile embedded --lib --no-default-features --target $(TARGET)

# A static library needs no linker, and so no SDK.
android ios:
	rustup target add $(TARGET)
	cargo $(EMBEDDED) --crate-type staticlib -- --print native-static-libs
	mkdir -p dist/$(TARGET)
	cp target/$(TARGET)/embedded/librfms.a dist/$(TARGET)

macos: $(TOOLS)/installed
	rustup target add $(TARGET)
	$(WITH_TOOLS) cargo-zigbuild $(EMBEDDED) --crate-type cdylib -- -Clink-arg=-Wl,-install_name,@rpath/librfms.dylib
	mkdir -p dist/$(TARGET)
	cp target/$(TARGET)/embedded/librfms.dylib dist/$(TARGET)

# Release 0.2.0 is built once, if git has it. RELEASE_PYTHON names another Python that has it.
RELEASE_COMMIT := 0d5cc46
RELEASED := $(BUILD)/released
RELEASE_PYTHON ?= $(RELEASED)/bin/python

$(RELEASED)/bin/rfms: | tools
	if git cat-file -e $(RELEASE_COMMIT) 2> /dev/null; then \
		source=$$(mktemp -d) && trap 'rm -rf "$$source"' EXIT && \
		git archive $(RELEASE_COMMIT) | tar -x -C "$$source" && \
		python3 -m venv $(RELEASED) && $(RELEASED)/bin/pip install --quiet "$$source"; \
	fi

bench: tools $(if $(filter $(RELEASED)/%,$(RELEASE_PYTHON)),$(RELEASED)/bin/rfms)
	python3 -m venv $(BUILD)/peers
	$(BUILD)/peers/bin/pip install --quiet -r benches/requirements.txt .
	$(BUILD)/peers/bin/python -m benches --work $(BUILD)/bench $(if $(DATA),--data $(DATA)) \
		$(if $(RELEASE_PYTHON),--release-python $(RELEASE_PYTHON)) $(SECTIONS)

clean:
	rm -rf target fuzz/target dist $(BUILD) $(VENV)
