#!/usr/bin/env bash
# Installs what the named groups need, on Debian or Ubuntu. Does nothing when all is there.
# Servers are unpacked into target/tools/bin, not installed, so no service is left behind.
set -euo pipefail

tools=$(cd "$(dirname "$0")/../.." && pwd)/target/tools
apt_is_fresh=false

as_root() {
    if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

refresh_apt() {
    if $apt_is_fresh; then return; fi
    if ! command -v apt-get >/dev/null; then
        echo "$0: this needs apt. Install by hand: $*" >&2
        exit 1
    fi
    as_root apt-get -qq -o DPkg::Lock::Timeout=300 update
    apt_is_fresh=true
}

# packages PACKAGE...
packages() {
    local package absent=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || absent+=("$package")
    done
    if [[ ${#absent[@]} -eq 0 ]]; then return; fi
    echo "Installing ${absent[*]}"
    refresh_apt "${absent[@]}"
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${absent[@]}"
}

# programs PROGRAM[:PACKAGE]...: a program that is on PATH may have come from anywhere.
programs() {
    local entry absent=()
    for entry; do
        command -v "${entry%:*}" >/dev/null || absent+=("${entry#*:}")
    done
    packages "${absent[@]}"
}

# extract PACKAGE [FOLDER]: puts the package's files into target/tools/FOLDER.
extract() {
    local package=$1 folder=$tools/${2:-$1} download
    if [[ -d $folder ]]; then return; fi
    echo "Unpacking $package into target/tools"
    refresh_apt "$package"
    mkdir -p "$tools"
    download=$(mktemp -d "$tools/download.XXXXXX")
    (cd "$download" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package")
    dpkg-deb --extract "$download"/*.deb "$download/files"
    mv "$download/files" "$folder"
    rm -r "$download"
}

# unpack PACKAGE PROGRAM [NAME]: makes the package's PROGRAM target/tools/bin/NAME.
unpack() {
    extract "$1"
    mkdir -p "$tools/bin"
    ln -sf "../$1/usr/bin/$2" "$tools/bin/${3:-$2}"
}

# Debian's kernel and its modules, for the QEMU guest.
kernel() {
    if [[ -d $tools/kernel ]]; then return; fi
    refresh_apt linux-image-amd64
    extract "$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" { print $2 }')" kernel
}

# conda FOLDER PACKAGE...: puts conda-forge packages into target/tools/FOLDER.
conda() {
    local folder=$tools/$1 package=$2
    if [[ -e $folder/complete ]]; then return; fi
    if ! command -v micromamba >/dev/null; then
        echo "$0: $package comes from conda-forge. Put micromamba on PATH and run this again." >&2
        exit 1
    fi
    echo "Installing $package into target/tools"
    micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "${@:2}"
    touch "$folder/complete"
}

# Zig as a linker, from PyPI, so that making a package needs no micromamba.
zig() {
    if [[ -x $tools/zig/bin/cargo-zigbuild ]]; then return; fi
    python3 -c 'import ensurepip' 2>/dev/null || packages python3-venv
    echo "Installing Zig into target/tools"
    python3 -m venv "$tools/zig"
    "$tools/zig/bin/pip" install --quiet cargo-zigbuild==0.24.1 ziglang==0.17.1
}

# rust_for TRIPLE: Rust's standard library for that target. packaging/cargo-for.sh finds it.
rust_for() {
    local release=1.94.0
    if [[ -e $tools/rust-$1/complete || -d $(rustc --print target-libdir --target "$1") ]]; then return; fi
    if command -v rustup >/dev/null && rustup target add "$1"; then return; fi
    echo "rustup cannot add $1, so a second Rust toolchain is needed."
    if [[ $1 == *windows* ]]; then
        # conda-forge has no such library, but it has the source.
        conda rust-source "rust-src=$(rustc --version | cut -d ' ' -f 2)" --no-deps
        rm -rf "$tools/rust-$1"
        mkdir "$tools/rust-$1"
        cp --archive "$tools/rust-source/lib" "$tools/rust-$1"
        "$(dirname "$0")/windows-rust.sh" "$tools/rust-$1"
        touch "$tools/rust-$1/complete"
    else
        # The library fits only its own release of rustc. --no-deps leaves out conda's C compiler.
        conda "rust-$1" "rust=$release" "rust-std-$(uname -m)-unknown-linux-gnu=$release" "rust-std-$1=$release" --no-deps
    fi
}

# Intel's own wheels have the Khronos loader and a real CPU driver. Their licence allows only tests.
intel_for_windows() {
    local folder=$tools/intel-windows wheel
    if [[ -e $folder/complete ]]; then return; fi
    python3 -m pip --version >/dev/null 2>&1 || packages python3-pip
    echo "Unpacking Intel's OpenCL runtime for Windows into target/tools"
    python3 -m pip download --quiet --platform win_amd64 --only-binary :all: --dest "$folder/wheels" intel-opencl-rt==2026.2.1
    for wheel in "$folder"/wheels/{intel_opencl_rt,tbb,tcmlib}-*.whl; do
        unzip -qoj "$wheel" '*/Library/bin/*' -d "$folder"
    done
    rm -r "$folder/wheels"
    touch "$folder/complete"
}

# The GPU makers' compilers. Unpacked, so that Intel's runtime does not become a driver of this host.
# The packages' names are those of Debian 12.
compilers() {
    local folder=$tools/compilers package
    if [[ ! -e $folder/complete ]]; then
        python3 -m pip --version >/dev/null 2>&1 || packages python3-pip
        echo "Unpacking Clang, ptxas and Intel's GPU runtime into target/tools"
        refresh_apt clang-22 libclc-22 intel-opencl-icd
        rm -rf "$folder"
        mkdir -p "$folder/download"
        (cd "$folder/download" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download \
            clang-22 libclang-common-22-dev libclang-cpp22 libclc-22 libllvm22 libz3-4 \
            intel-opencl-icd libigc1 libigdfcl1 libigdgmm12 \
            libclang-cpp14 libllvm14 libllvmspirvlib14 libopencl-clang14)
        for package in "$folder"/download/*.deb; do
            dpkg-deb --extract "$package" "$folder"
        done
        rm -r "$folder/download"
        python3 -m pip install --quiet --no-deps --target "$folder/wheels" nvidia-cuda-nvcc-cu12==12.9.86
        touch "$folder/complete"
    fi
    conda compilers-conda rocm-device-libs=6.4.3 cuda-nvdisasm --no-deps
}

# released VERSION COMMIT: builds an earlier release from the repository's history.
released() {
    local folder=$tools/release-$1 program=$tools/bin/opencl-exporter-$1
    if [[ -x $program ]]; then return; fi
    echo "Building release $1 into target/tools"
    mkdir -p "$folder" "$tools/bin"
    git -C "$tools/../.." archive "$2" | tar --extract --directory "$folder"
    (cd "$folder" && cargo build --quiet --locked --target-dir target)
    mv "$folder/target/debug/opencl-exporter" "$program"
    rm -r "$folder"
}

common() {
    packages ocl-icd-libopencl1 pocl-opencl-icd
    programs cc:build-essential clinfo curl jq
    unpack prometheus prometheus
    unpack prometheus promtool
    unpack prometheus-node-exporter prometheus-node-exporter node_exporter
}

kubernetes() {
    conda kubernetes kubernetes-helm kubernetes-server kubernetes-node kubernetes-client etcd
}

alertmanager() {
    local templates=usr/share/prometheus/alertmanager
    unpack prometheus-alertmanager prometheus-alertmanager alertmanager
    # Debian's build reads its default templates from this fixed place.
    if [[ ! -e /$templates/default.tmpl ]]; then
        echo "Copying Alertmanager's templates to /$templates"
        as_root install -D -m 644 -t "/$templates" "$tools/prometheus-alertmanager/$templates"/*.tmpl
    fi
}

if [[ $# -eq 0 ]]; then
    echo "usage: $0 test|slow|compilers|guest|kubelet|demo|bench|portable|rust-for-TRIPLE|rpm|packaging|packaging-slow|arm64|mingw|msi|wine|lint..." >&2
    exit 2
fi
for group; do
    case $group in
    test)
        common
        packages mesa-opencl-icd oclgrind
        programs chromium groff:groff-base node:nodejs npm openssl shellcheck unshare:util-linux mount
        ;;
    slow)
        common
        alertmanager
        unpack victoria-metrics victoria-metrics
        unpack victoria-metrics vmalert
        programs unshare:util-linux mount node:nodejs npm chromium pngquant clpeak python3
        conda pocl 'pocl-cpu=7'
        conda intel intel-opencl-rt
        conda compose docker-compose
        released 0.2.0 50b80bd
        ;;
    compilers)
        programs python3
        packages ocl-icd-libopencl1 pocl-opencl-icd
        compilers
        ;;
    guest)
        packages ocl-icd-libopencl1 e2fsprogs
        programs python3 strip:binutils qemu-system-x86_64:qemu-system-x86
        extract busybox-static
        kernel
        ;;
    kubelet)
        packages e2fsprogs kmod
        programs debootstrap systemd-nspawn:systemd-container buildah curl jq openssl python3 \
            ip:iproute2 unshare:util-linux qemu-system-x86_64:qemu-system-x86
        kubernetes
        # Debian's build cannot discover pods.
        conda prometheus-conda prometheus
        # Unpacked, since they run only in the guest.
        for package in busybox-static containerd runc containernetworking-plugins; do extract $package; done
        kernel
        ;;
    demo)
        common
        ;;
    bench)
        common
        programs clpeak wrk
        packages time
        ;;
    portable)
        programs cc:build-essential
        zig
        ;;
    rust-for-*)
        rust_for "${group#rust-for-}"
        ;;
    rpm)
        programs rpmbuild:rpm
        ;;
    packaging)
        common
        programs systemd-analyze:systemd
        ;;
    packaging-slow)
        common
        programs lintian debootstrap systemd-nspawn:systemd-container buildah objdump:binutils openssl python3 node:nodejs npm
        kubernetes
        conda glibc 'sysroot_linux-64=2.28'
        ;;
    arm64)
        programs debootstrap buildah jq unshare:util-linux
        unpack qemu-user-static qemu-aarch64-static
        ;;
    mingw)
        programs x86_64-w64-mingw32-gcc:gcc-mingw-w64-x86-64-win32
        ;;
    msi)
        programs wixl msibuild:msitools zip python3
        ;;
    wine)
        common
        packages wine wine64
        programs unzip openssl python3
        intel_for_windows
        ;;
    lint)
        programs shellcheck pyflakes3
        packages mypy
        ;;
    *)
        echo "$0: no such group: $group" >&2
        exit 2
        ;;
    esac
done
