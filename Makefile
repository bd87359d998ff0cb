# Every target installs what it lacks (see scripts/setup), and says so.

HITHER := target/release/hither
EXAMPLES := $(patsubst examples/%/Cargo.toml,%,$(wildcard examples/*/Cargo.toml))
MAVEN := bash -c 'source scripts/places.sh; exec mvn "$$@"' mvn --batch-mode --quiet --file bindings/java
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/hither

# $(call wheel,PROFILE,DIRECTORY) leaves one wheel there.
wheel = rm -f $2/*.whl && python3 scripts/notices.py && \
	MATURIN_NO_MISSING_BUILD_BACKEND_WARNING=1 '$(CACHE)/maturin/bin/maturin' build --profile $1 --out $2
# $(call unpack,DIRECTORY,TARGET) puts that wheel's package where the benchmarks import it from.
unpack = rm -rf $2 && python3 -m zipfile --extract $1/*.whl $2

# One flag of the benchmarks for each variable that was given.
flag = $(if $($1),--$2 '$($1)')
is_on = $(filter-out 0 no false,$1)
BENCH_FLAGS = $(ONLY) $(call flag,SECONDS,seconds) $(call flag,ROUNDS,rounds) $(call flag,KEYS,keys) \
	$(call flag,TENANTS,tenants) $(call flag,IDLE_TENANTS,idle-tenants) $(call flag,GRAPH,graph) \
	$(call flag,OBJECT_BYTES,object-bytes) $(call flag,TIME_LIMIT,time-limit) $(if $(call is_on,$(FULL)),--full) \
	$(if $(call is_on,$(or $(WRITE),$(FULL))),--write,--write target/bench/performance.md --like) docs/performance.md
# Those of the given experiments that are to run. The bindings are built only for theirs.
comma := ,
among_wanted = $(filter $1,$(or $(subst $(comma), ,$(ONLY)),$1))
BENCH_PYTHON = $(call among_wanted,python tree_search trainer)

.PHONY: help demo test soak prove test-mpk test-python test-archive wheel archive build java bench lint release

help:
	@echo 'make demo    Build, and run the demo. GRAPH=PATH gives it an edge list.'
	@echo 'make test    Run every test, and check the proofs.'
	@echo 'make soak    Run everything at once for MINUTES=20, and fail unless memory levels off. It takes SEED=.'
	@echo 'make prove   Check only the proofs.'
	@echo 'make test-mpk  Run the tests of memory protection in QEMU, with and without protection keys.'
	@echo 'make test-python  Run only the tests of the Python package.'
	@echo 'make test-archive  Check only an archive, made from a debug build.'
	@echo 'make wheel   Leave the Python wheel in target/wheels/.'
	@echo 'make archive Leave the release archive in target/archive/.'
	@echo 'make build   Leave $(HITHER) and target/libraries/NAME.wasm.'
	@echo 'make java    Leave the jars for Java and for YCSB in target/release/java.'
	@echo 'make bench   Sample every experiment. FULL=1 rewrites docs/performance.md, which has ONLY=NAME and more.'
	@echo 'make lint    Check formatting, and run the linters.'

demo: release
	@$(HITHER) demo $(if $(GRAPH),'$(GRAPH)')

test:
	@scripts/setup rust wasm npm valkey clients cmake checker network learning monitoring
	cargo build --workspace --lib --bins --tests --locked
	cargo test --workspace --locked
	$(MAVEN) verify -Dhither.target="$(CURDIR)/target/debug"
	@$(MAKE) --no-print-directory test-python test-archive
	@$(MAKE) --no-print-directory prove

soak: $(if $(SERVER),,release)
	@scripts/setup rust wasm npm
	SOAK_SERVER='$(abspath $(or $(SERVER),$(HITHER)))' SOAK_MINUTES='$(MINUTES)' SOAK_SEED='$(SEED)' \
		cargo test --workspace --locked --test system -- --ignored --nocapture soak::

test-python:
	@scripts/setup rust wasm valkey maturin pytest torch plasma
	@$(call wheel,dev,target/debug/wheels)
	scripts/test-package target/debug/wheels/*.whl
	scripts/test-python target/debug/wheels/*.whl
	@$(call unpack,target/debug/wheels,target/debug/python)
	cargo test --workspace --locked --test experiments -- --ignored python tree_search trainer

test-archive:
	@scripts/setup rust wasm
	cargo build --workspace --lib --bins --tests --locked
	scripts/archive target/debug/hither target/debug/archive
	scripts/test-package target/debug/archive/*.tar.gz

archive: release
	@scripts/archive $(HITHER) target/archive

wheel:
	@scripts/setup rust wasm maturin
	@$(call wheel,release,target/wheels)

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

java: release
	@scripts/setup java
	cargo build --release --workspace --exclude hither-c --exclude hither-python --lib --bins --locked
	$(MAVEN) package -DskipTests

bench: release $(if $(BENCH_PYTHON),wheel) $(if $(call among_wanted,java),java)
	@scripts/setup valkey network npm learning $(if $(BENCH_PYTHON),plasma)
	@$(if $(BENCH_PYTHON),$(call unpack,target/wheels,target/release/python))
	@target/release/hither-bench --hither $(HITHER) $(BENCH_FLAGS)

lint:
	@scripts/setup rust wasm linters
	@scripts/lint

# Always the whole workspace: any other selection changes some library's features, and builds Wasmtime again.
release:
	@scripts/setup rust wasm
	@test -x $(HITHER) || echo 'The first build takes several minutes, most of them for Wasmtime.'
	cargo build --release --workspace --bins --locked
