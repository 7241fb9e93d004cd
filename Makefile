CARGO ?= cargo
PROMTOOL := target/tools/bin/promtool
# Flags for the daemon, as in: make run ARGS=--probe.interval=1m
ARGS ?=

# The tests mostly wait for the daemon, so more of them run at once than a small machine has cores.
export RUST_TEST_THREADS ?= 4

.PHONY: build run demo test test-slow test-faults test-fleet test-drawing test-compilers test-guest test-kubelet test-hardware lint

build:
	$(CARGO) build --release --locked

run: build
	packaging/ensure-opencl.sh
	$(CARGO) run --release --locked --quiet -- $(ARGS)

demo:
	tests/tools/install.sh demo
	$(CARGO) build --locked --workspace
	@packaging/demo/run.sh target/debug/opencl-exporter target/debug/libopencl_test_driver.so target/tools/bin/prometheus

test:
	tests/tools/install.sh test
	$(CARGO) test --locked
	$(PROMTOOL) check rules packaging/prometheus/opencl.rules.yml
	$(PROMTOOL) check config packaging/prometheus/prometheus.yml
	$(PROMTOOL) test rules packaging/prometheus/opencl.rules.test.yml
	tests/dashboards/validate.sh
	$(MAKE) test-packaging

# Needs root for cgroups and mounts. PARTS picks some, as in: make test-slow PARTS='guest fleet'
SLOW_PARTS := faults fleet drawing compilers guest kubelet packaging-slow arm64 windows
test-slow:
	MAKE='$(MAKE)' tests/tools/parts.sh $(addprefix test-,$(or $(PARTS),$(SLOW_PARTS)))

test-faults:
	tests/tools/install.sh slow
	$(CARGO) test --locked --test slow -- --ignored

test-fleet:
	tests/tools/install.sh slow
	PATH="$(CURDIR)/target/tools/bin:$$PATH" tests/fleet/run.sh

DEBUG_BUILD := target/debug/opencl-exporter target/debug/libopencl_test_driver.so

test-drawing:
	tests/tools/install.sh slow
	$(CARGO) build --locked --workspace
	tests/dashboards/drawing/run.sh $(DEBUG_BUILD) target/tools/bin/prometheus

test-compilers test-guest: test-%:
	tests/tools/install.sh $*
	$(CARGO) build --locked --workspace
	tests/$*/run.py $(DEBUG_BUILD)

test-kubelet: packable
	tests/tools/install.sh kubelet
	tests/kubelet/run.sh $(PACKED)

# Loads each of this host's devices for about a minute. BINARY names one that is already built.
test-hardware: $(if $(BINARY),,build)
	tests/hardware/run.py --output target/hardware $(or $(BINARY),target/release/opencl-exporter)

PYTHON := tests/compilers tests/guest tests/hardware packaging/licences

lint:
	tests/tools/install.sh lint
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	packaging/cargo-for.sh $(WINDOWS) clippy --workspace -- -D warnings
	git grep -lzE '^(#!.*[/ ](ba)?sh$$|# shellcheck shell=)' -- ':!*.rs' ':!*.md' | xargs -0 shellcheck --external-sources
	pyflakes3 $(PYTHON)
	for folder in $(PYTHON); do mypy --strict --python-version 3.8 --cache-dir target/mypy/$$folder $$folder || exit; done

# Rewrites the generated parts of the manual.
.PHONY: docs
docs:
	UPDATE_DOCS=1 $(CARGO) test --locked --bin opencl-exporter cli::generate_docs

# Wants a quiet machine. PARTS picks some of: scrape enumerate scale probe waits jobs
.PHONY: bench
bench: build
	tests/tools/install.sh bench
	$(CARGO) build --locked -p opencl-test-driver
	tests/bench/run.sh $(PARTS)

include packaging/packaging.mk
