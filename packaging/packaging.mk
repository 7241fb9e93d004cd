# Packages, the image and the chart, all under target/. See docs/install.md and docs/kubernetes.md.

PACKAGES ?= target/packages
# amd64 or arm64, as in: make deb ARCH=arm64. It is not taken from the environment, where other tools set it.
ARCH := $(shell uname -m)
CPU := $(subst amd64,x86_64,$(subst arm64,aarch64,$(ARCH)))
PORTABLE := target/portable/$(CPU)-unknown-linux-gnu/release/opencl-exporter
# To pack a binary that you already have: make deb BINARY=FILE
PACKED := $(or $(BINARY),$(PORTABLE))
WINDOWS := x86_64-pc-windows-gnu
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

ENGINE ?= $(or $(shell command -v docker || command -v podman || command -v buildah),$(error make image needs docker, podman or buildah))
IMAGE ?= opencl-exporter:$(VERSION)
RUNTIME ?= nvidia
PLATFORM := --platform linux/$(subst x86_64,amd64,$(subst aarch64,arm64,$(CPU)))

.PHONY: $(PORTABLE) packable deb rpm tarball msi image chart test-packaging test-packaging-slow test-arm64 test-windows

$(PORTABLE):
	$(if $(filter $(CPU),x86_64 aarch64 $(shell uname -m)),,$(error ARCH is amd64 or arm64, not $(ARCH)))
	packaging/cargo-for.sh $(CPU)-unknown-linux-gnu build --release

packable: $(PACKED)
	@cpu=$$(packaging/cpu-of.sh $(PACKED)) && test "$$cpu" = $(CPU) || \
		{ echo "$(PACKED) is a program for $$cpu, and ARCH is $(ARCH)." >&2; exit 1; }

deb tarball: packable
	packaging/$@/build.sh $(PACKED) $(PACKAGES)

rpm: packable
	tests/tools/install.sh rpm
	packaging/rpm/build.sh $(PACKED) $(PACKAGES)

# Also makes the zip.
msi:
	tests/tools/install.sh msi
	packaging/cargo-for.sh $(WINDOWS) build --release
	packaging/windows/build.sh target/portable/$(WINDOWS)/release/opencl-exporter.exe $(PACKAGES) $(VERSION)

image: packable
	rm -rf target/image
	packaging/container/stage.sh $(PACKED) target/image
	$(ENGINE) build $(IMAGE_FLAGS) $(PLATFORM) $(if $(BASE),--build-arg BASE=$(BASE)) --build-arg RUNTIME='$(RUNTIME)' \
		--tag $(IMAGE) --file target/image/Containerfile target/image

chart:
	PATH="$$PATH:$(CURDIR)/target/tools/kubernetes/bin" helm package packaging/helm/opencl-exporter --destination $(PACKAGES)

test-packaging:
	tests/tools/install.sh packaging
	$(CARGO) test --locked --no-run
	tests/packaging/unit.sh
	tests/packaging/slurm.sh
	tests/packaging/node-problem-detector.sh
	tests/packaging/manual.sh
	tests/packaging/dcgm-join.sh

test-packaging-slow: packable
	tests/tools/install.sh rpm packaging-slow
	tests/packaging/contents.sh $(PACKED)
	tests/packaging/boot.sh $(PACKED)
	tests/packaging/image.sh $(PACKED)
	tests/packaging/chart.sh $(PACKED)
	tests/packaging/chart-rules.sh
	tests/packaging/cargo-install.sh

# A BINARY that is given for the other parts is of this host's processor.
test-arm64:
	tests/tools/install.sh rpm arm64
	tests/arm64/unit.sh
	env -u BINARY -u MAKEFLAGS tests/arm64/packages.sh
	env -u BINARY -u MAKEFLAGS tests/arm64/image.sh

test-windows: msi
	tests/tools/install.sh wine
	packaging/cargo-for.sh $(WINDOWS) build --release --package opencl-test-driver
	RUST_TEST_THREADS=2 $(CARGO) test --locked --test windows -- --ignored
