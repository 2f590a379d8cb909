# Everything uses the release profile and the whole workspace, so that the C
# libraries are compiled once.
export PATH := $(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(PATH)
CARGO_FLAGS := --release --locked --workspace
PQSHAKE := $(or $(CARGO_TARGET_DIR),target)/release/pqshake

.PHONY: run build test lint bench

run: build
	$(PQSHAKE) run $(ARGS)

build:
	@scripts/setup build
	cargo build $(CARGO_FLAGS)

test:
	@scripts/setup test
	cargo test $(CARGO_FLAGS)

lint:
	@scripts/setup lint
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	shellcheck .ci/run scripts/setup

bench:
	@scripts/setup build
	cargo bench --locked --workspace --bench '*'
