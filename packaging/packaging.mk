# Packages, the image and the chart, all under target/. See docs/install.md and docs/kubernetes.md.

PACKAGES ?= target/packages
PORTABLE_TARGET := $(shell uname -m)-unknown-linux-gnu
PORTABLE := target/portable/$(PORTABLE_TARGET)/release/opencl-exporter
# To pack a binary that you already have: make deb BINARY=FILE
BINARY ?= $(PORTABLE)
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

ENGINE ?= $(or $(shell command -v docker || command -v podman || command -v buildah),$(error make image needs docker, podman or buildah))
IMAGE ?= opencl-exporter:$(VERSION)
RUNTIME ?= nvidia

.PHONY: $(PORTABLE) deb rpm tarball image chart test-packaging test-packaging-slow

# Zig links against the symbols of glibc 2.28, whichever version this host has.
$(PORTABLE):
	tests/tools/install.sh portable
	PATH="$(CURDIR)/target/tools/zig/bin:$$PATH" \
		$(CARGO) zigbuild --release --locked --target $(PORTABLE_TARGET).2.28 --target-dir target/portable

# Each first removes its earlier package, so that the manual's wildcards match one file.
deb: $(BINARY)
	rm -f $(PACKAGES)/opencl-exporter_*.deb
	packaging/deb/build.sh $(BINARY) $(PACKAGES)

rpm: $(BINARY)
	tests/tools/install.sh rpm
	rm -f $(PACKAGES)/opencl-exporter-*.rpm
	packaging/rpm/build.sh $(BINARY) $(PACKAGES)

tarball: $(BINARY)
	rm -f $(PACKAGES)/opencl-exporter-*.tar.gz
	packaging/tarball/build.sh $(BINARY) $(PACKAGES)

image: $(BINARY)
	install -D $(BINARY) target/image/opencl-exporter
	install -m 644 LICENSE packaging/container/Containerfile target/image
	$(ENGINE) build $(IMAGE_FLAGS) $(if $(BASE),--build-arg BASE=$(BASE)) --build-arg RUNTIME='$(RUNTIME)' \
		--tag $(IMAGE) --file target/image/Containerfile target/image

chart:
	PATH="$$PATH:$(CURDIR)/target/tools/kubernetes/bin" helm package packaging/helm/opencl-exporter --destination $(PACKAGES)

test-packaging:
	tests/tools/install.sh packaging
	$(CARGO) test --locked --no-run
	tests/packaging/unit.sh
	tests/packaging/slurm.sh

test-packaging-slow: $(BINARY)
	tests/tools/install.sh rpm packaging-slow
	tests/packaging/contents.sh $(BINARY)
	tests/packaging/boot.sh $(BINARY)
	tests/packaging/image.sh $(BINARY)
	tests/packaging/chart.sh
	tests/packaging/cargo-install.sh
