#!/usr/bin/env bash
# Makes the node's initramfs and the files of its disk in FOLDER: Debian, a kubelet, containerd, and the image of BINARY with PoCL.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/../packaging/common.sh"
# shellcheck source=tests/packaging/buildah.sh
source tests/packaging/buildah.sh

binary=$1 folder=$2
tools=$(realpath target/tools)
root=$folder/root
busybox=$(find "$tools/busybox-static" -path '*/bin/busybox')

make_root() {
    cp --archive "$tools/debian" "$root"
    install -t "$root/usr/bin" "$busybox" "$tools/kubernetes/bin/kubelet" "$tools"/containerd/usr/bin/* "$tools"/runc/usr/sbin/runc
    install -D -t "$root/opt/cni/bin" "$tools"/containernetworking-plugins/usr/lib/cni/{ptp,host-local,loopback}
    install tests/kubelet/node/init.sh "$root/init"
    install -D -m 644 -t "$root/etc/node" tests/kubelet/node/{containerd.toml,kubelet.yaml,pods.conflist}
    # The node has no name server, and must not inherit this host's.
    rm -f "$root/etc/resolv.conf"
    touch "$root/etc/resolv.conf"
    echo '127.0.0.1 localhost' >"$root/etc/hosts"
}

make_images() {
    local sandbox
    make_base "$tools/debian" amd64
    build opencl-exporter BINARY="$binary" RUNTIME=pocl-opencl-icd
    # What holds a pod's namespaces. Kubernetes' own would come from a registry.
    sandbox=$(buildah from scratch)
    quietly buildah add "$sandbox" "$busybox" /busybox
    quietly buildah config --entrypoint '["/busybox", "sleep", "inf"]' "$sandbox"
    quietly buildah commit --rm "$sandbox" sandbox
}

# The emulated processor would take minutes over this. So containerd does it here, as a mere store in namespaces of its own.
import_images() {
    local image
    cat >"$work/containerd.toml" <<END
version = 2
root = "$root/var/lib/containerd"
state = "$work/containerd"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
grpc.address = "$work/containerd.sock"
END
    serve "$work/containerd.log" unshare --mount --net "$root/usr/bin/containerd" --config "$work/containerd.toml"
    eventually "containerd answers" test -S "$work/containerd.sock"
    for image in opencl-exporter sandbox; do
        quietly buildah push "localhost/$image" "docker-archive:$work/$image.tar:localhost/$image:test"
        quietly "$root/usr/bin/ctr" --address "$work/containerd.sock" --namespace k8s.io images import "$work/$image.tar"
    done
}

# The kernel is only unpacked, so its modules.dep is made here.
make_initramfs() {
    local modules version position=10 file
    modules=$(dirname "$(find "$tools/kernel" -name modules.builtin)")
    version=${modules##*/}
    mkdir -p "$work/lib/modules/$version" "$work"/initramfs/{bin,modules}
    ln -s "$modules"/* "$work/lib/modules/$version"
    quietly depmod --basedir "$work" "$version"
    while read -r file; do
        cp "$file" "$work/initramfs/modules/$((position++))-${file##*/}"
    done < <(modprobe --dirname "$work" --set-version "$version" --config /dev/null --show-depends --all \
        virtio_pci virtio_blk virtio_net crc32c_generic ext4 overlay veth | awk '$1 == "insmod" && !seen[$2]++ { print $2 }')
    install "$busybox" "$work/initramfs/bin"
    install tests/kubelet/node/initramfs.sh "$work/initramfs/init"
    (cd "$work/initramfs" && find . | "$busybox" cpio -o -H newc >"$folder/initramfs")
}

tests/packaging/roots.sh
make_root
make_images
import_images
make_initramfs
