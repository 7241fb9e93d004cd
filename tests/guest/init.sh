#!/bin/sh
# The guest's first process. It runs each line from the second serial port, and ends each answer with its status.
set -e
/bin/busybox --install -s /bin
export PATH=/bin
mkdir -p /proc /sys /dev /tmp /var/lib
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
for module in /modules/*; do insmod "$module"; done
ip link set lo up

# Nothing reaches the disk by itself, so a power cut takes whatever the exporter has not synced.
sysctl -qw vm.dirty_writeback_centisecs=0
mount -t ext4 -o commit=3600,noauto_da_alloc /dev/vda /var/lib

exec </dev/ttyS1 >/dev/ttyS1 2>&1
stty raw -echo
printf '\nstatus of the command: 0\n'
while read -r command; do
    status=0
    sh -ec "$command" </dev/null || status=$?
    printf '\nstatus of the command: %s\n' "$status"
done
