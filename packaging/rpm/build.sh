#!/usr/bin/env bash
# shellcheck source=packaging/common.sh
source "$(dirname "$0")/../common.sh"

stage "$work/root/usr"
stage_defaults "$work/root"
install -D -m 644 -t "$work/root/usr/share/licenses/opencl-exporter" "$source_root/LICENSE"

# A tilde sorts a pre-release before its release.
rpmbuild --quiet -bb "$source_root/packaging/rpm/opencl-exporter.spec" \
    --define "_topdir $work/rpm" --define "_dbpath $work/database" --define "staged $work/root" \
    --define "exporter_version ${version//-/\~}" --define "revision $revision" --define "maintainer $maintainer"
install -v -m 644 -t "$output" "$work"/rpm/RPMS/*/*.rpm
