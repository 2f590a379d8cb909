# Everything uses the release profile and the whole workspace, so that the C
# libraries are compiled once.
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
export PATH := $(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(TARGET)/peers/go/bin:$(PATH)
LINTERS := $(TARGET)/peers/linters/bin
CARGO_FLAGS := --release --locked --workspace
PQSHAKE := $(TARGET)/release/pqshake
MODULE := crates/python/python/pqshake
PYTHON_SOURCES := examples crates/python
PAGE := crates/report/src/page
NS3_PROGRAM := crates/ns3/program/main.cc
NS3_FLAGS := -std=c++17 $(if $(NS3_DIR),-isystem $(NS3_DIR)/include -isystem $(NS3_DIR)/build/include)

.PHONY: run build test lint bench package test-packages wheel test-wheel

run: build
	$(PQSHAKE) run $(ARGS)

# Only the wheel needs the Python module. Leaving it out changes no other crate's features.
build:
	@scripts/setup build
	cargo build $(CARGO_FLAGS) --exclude pqshake-python

test:
	@scripts/setup test
	cargo test $(CARGO_FLAGS) --no-fail-fast

lint:
	@scripts/setup lint
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	cargo clippy --release --locked -p pqshake-algorithms --no-default-features -- -D warnings
	$(LINTERS)/cargo-deny --locked check licenses bans sources
	$(LINTERS)/ruff format --check --no-cache $(PYTHON_SOURCES)
	$(LINTERS)/ruff check --no-cache $(PYTHON_SOURCES)
	$(LINTERS)/mypy --strict --cache-dir $(TARGET)/mypy examples $(MODULE)
	$(CXX) $(NS3_FLAGS) -fsyntax-only -Wall -Wextra -Wpedantic -Wshadow -Werror $(NS3_PROGRAM)
	clang-tidy --quiet $(NS3_PROGRAM) -- $(NS3_FLAGS)
	$(CC) -std=c11 -fsyntax-only -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror examples/schemes/toy.c
	clang-tidy --quiet --warnings-as-errors='*' examples/schemes/toy.c -- -std=c11
	test -z "$$(gofmt -l tests/peers examples)" && go vet tests/peers/server.go
	go -C tests/peers/quic-go vet ./...
	go -C examples/peers/go-server vet ./...
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cp Cargo.lock fuzz/ && cargo clippy --release --manifest-path fuzz/Cargo.toml --target-dir $(TARGET) -- -D warnings
	npx --yes @biomejs/biome@2.3.8 ci --indent-style=space $(PAGE)/script.js $(PAGE)/style.css
	npx --yes --package typescript@5.9.3 tsc --noEmit --strict --allowJs --checkJs --target es2022 $(PAGE)/script.js
	shellcheck .ci/run scripts/* tests/peers/as-installed tests/peers/as-reader tests/peers/with-slurm tests/data/write-fixtures

bench:
	@scripts/setup bench
	cargo bench --locked --workspace --bench '*'

package: build
	@scripts/setup package
	scripts/package

test-packages: package
	scripts/test-packages

wheel: build
	@scripts/setup wheel
	cp $(TARGET)/release/libpqshake_provider.so $(MODULE)/
	scripts/copyright --package pqshake-python >$(MODULE)/COPYRIGHT
	echo "The wheel also has copies of brotli (MIT) and zstd (BSD-3-Clause)." >>$(MODULE)/COPYRIGHT
	rm -f $(TARGET)/wheels/pqshake-*.whl
	PATH="$(TARGET)/peers/maturin/bin:$$PATH" maturin build --out $(TARGET)/wheels

test-wheel: wheel
	@scripts/setup test
	scripts/test-wheel
