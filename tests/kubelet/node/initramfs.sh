#!/bin/busybox sh
# shellcheck shell=sh
# The guest's first process, until it has a disk.
set -e
/bin/busybox --install -s /bin
mkdir -p /dev /disk
mount -t devtmpfs devtmpfs /dev
for module in /modules/*; do insmod "$module"; done
mount -t ext4 /dev/vda /disk
exec switch_root /disk /init
