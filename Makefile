# Every target installs what it lacks (see scripts/setup), and says so.

HITHER := target/release/hither
EXAMPLES := $(patsubst examples/%/Cargo.toml,%,$(wildcard examples/*/Cargo.toml))

# One flag of the benchmarks for each variable that was given.
flag = $(if $($1),--$2 '$($1)')
BENCH_FLAGS = $(ONLY) $(call flag,SECONDS,seconds) $(call flag,ROUNDS,rounds) $(call flag,KEYS,keys) \
	$(call flag,TENANTS,tenants) $(call flag,IDLE_TENANTS,idle-tenants) $(call flag,GRAPH,graph) \
	$(call flag,OBJECT_BYTES,object-bytes) $(if $(filter-out 0,$(WRITE)),--write docs/performance.md)

.PHONY: help demo test prove test-mpk build bench lint release

help:
	@echo 'make demo    Build, and run the demo. GRAPH=PATH gives it an edge list.'
	@echo 'make test    Run every test, and check the proofs.'
	@echo 'make prove   Check only the proofs.'
	@echo 'make test-mpk  Run the tests of memory protection in QEMU, with and without protection keys.'
	@echo 'make build   Leave $(HITHER) and target/libraries/NAME.wasm.'
	@echo 'make bench   Measure beside Valkey. See docs/performance.md for ONLY=NAME and more.'
	@echo 'make lint    Check formatting, and run the linters.'

demo: release
	@$(HITHER) demo $(if $(GRAPH),'$(GRAPH)')

test:
	@scripts/setup rust wasm npm valkey clients checker
	cargo test --workspace --locked
	@$(MAKE) --no-print-directory prove

prove:
	@scripts/setup provers
	@scripts/prove

test-mpk:
	@scripts/setup rust wasm
	@scripts/test-protection

build: release
	@mkdir -p target/libraries
	@set -e; for name in $(EXAMPLES); do \
		$(HITHER) fn build examples/$$name --output target/libraries/$$name.wasm; \
	done

bench: release
	@scripts/setup valkey npm
	@target/release/hither-bench --hither $(HITHER) $(BENCH_FLAGS)

lint:
	@scripts/setup rust wasm linters
	@scripts/lint

# Always the whole workspace: any other selection changes some library's features, and builds Wasmtime again.
release:
	@scripts/setup rust wasm
	@test -x $(HITHER) || echo 'The first build takes several minutes, most of them for Wasmtime.'
	cargo build --release --workspace --locked
