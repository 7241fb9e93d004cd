#!/bin/sh
# Installs or upgrades opencl-exporter under /usr/local, and starts it. Settings and inventory are kept.
set -eu
cd "$(dirname "$0")"

if [ "$(id -u)" -ne 0 ]; then
    echo "$0: run this as root, or just run bin/opencl-exporter where it is." >&2
    exit 1
fi

umask 022
find bin lib share -type f | while read -r file; do
    # Not `test -x`, which is false for every file where /tmp is mounted noexec.
    if [ -n "$(find "$file" -perm -u+x)" ]; then mode=755; else mode=644; fi
    install -D -m "$mode" "$file" "/usr/local/$file"
done
[ -e /etc/default/opencl-exporter ] || install -D -m 644 etc/default/opencl-exporter /etc/default/opencl-exporter

if ! command -v systemctl >/dev/null; then
    echo "Installed. This host has no systemd: have its init system start /usr/local/bin/opencl-exporter."
    exit
fi
systemd-sysusers /usr/local/lib/sysusers.d/opencl-exporter.conf
systemctl enable opencl-exporter.service
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl restart opencl-exporter.service
fi
echo "Installed. If no device shows, run: opencl-exporter doctor"
