#!/bin/sh
# The node's first process. The guest ends when a step fails or the kubelet stops.
set -e
export PATH=/usr/sbin:/usr/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs tmpfs /run
mount --make-rshared /

# No default route: the node reaches only the check's end of its cable.
busybox ip link set lo up
busybox ip address add 10.146.0.2/24 dev eth0
busybox ip link set eth0 up

containerd --config /etc/node/containerd.toml &
until test -S /run/containerd/containerd.sock; do sleep 1; done
kubelet --config /etc/node/kubelet.yaml --kubeconfig /etc/node/kubeconfig --hostname-override gpu-7 --node-ip 10.146.0.2
