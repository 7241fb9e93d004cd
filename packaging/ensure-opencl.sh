#!/bin/sh
# Where this host has no OpenCL driver, installs the ICD loader and PoCL, a driver for the CPU,
# so that `make run` has a real device to show. A host with a driver gets at most the loader.
set -eu

has_loader() {
    PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null | grep -q 'libOpenCL\.so\.1 '
}

has_driver() {
    # Whoever points the loader at drivers of their own has chosen them.
    [ -n "${OCL_ICD_VENDORS:-}${OCL_ICD_FILENAMES:-}${OPENCL_VENDOR_PATH:-}" ] && return
    for file in /etc/OpenCL/vendors/*.icd; do
        [ -f "$file" ] && return
    done
    return 1
}

as_root() {
    [ "$(id -u)" -eq 0 ] || set -- sudo "$@"
    echo "+ $*"
    "$@"
}

if has_driver; then
    has_loader && exit
    echo "This host has an OpenCL driver but no ICD loader. Installing the loader."
    debs=ocl-icd-libopencl1 rpms=ocl-icd
else
    echo "This host has no OpenCL driver. Installing the ICD loader and PoCL, which runs OpenCL on the CPU."
    debs="ocl-icd-libopencl1 pocl-opencl-icd" rpms="ocl-icd pocl"
fi

# shellcheck disable=SC2086 # Each list is split into its packages.
install_packages() {
    if command -v apt-get >/dev/null; then
        as_root apt-get update && as_root apt-get install -y --no-install-recommends $debs
    elif command -v dnf >/dev/null; then
        as_root dnf install -y $rpms
    else
        echo "Found neither apt-get nor dnf." >&2
        return 1
    fi
}

# The exporter is still worth starting: it says what is wrong, and finds a driver installed later.
install_packages || echo "Nothing was installed. The exporter shows no device until a loader and a driver are." >&2
