#!/usr/bin/env python3
"""Tries a built opencl-exporter on this host's real devices, and writes a report and a recording.

It loads each idle device for about a minute. Status 0: no check failed. 1: one did. 2: it could not run.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import Iterator

import figures
import load
from common import Device, Exporter, Finding, Json, Outcome, output

NVIDIA = 0x10DE
SYSFS = Path(os.environ.get("OPENCL_EXPORTER_PATH_SYSFS", "/sys"))


def recording(listing: Json) -> Json:
    """In the form of tests/machines/. A UUID could name its owner's card, so it is replaced."""
    new_uuids: dict[str, str] = {}

    def answers(node: Json) -> Json:
        kept = {name: value for name, value in node.items() if name.startswith("CL_")}
        if kept.get("CL_DEVICE_UUID_KHR", "").strip("0f"):
            kept["CL_DEVICE_UUID_KHR"] = new_uuids.setdefault(kept["CL_DEVICE_UUID_KHR"], uuid.uuid4().hex)
        return kept

    platforms = [{**answers(found), "devices": list(map(answers, found["devices"]))} for found in listing["platforms"]]
    return {"source": f"make test-hardware, {time.strftime('%Y-%m-%d')}", "note": "", "platforms": platforms}


def present_devices(exporter: Exporter, listing: Json) -> list[Device]:
    """In their drivers' order."""
    published = {device["device_id"]: device for device in exporter.ask("check")["devices"]}
    listed = [answers for found in listing["platforms"] for answers in found["devices"]]
    return [Device(published[answers["device_id"]], answers) for answers in listed if answers["device_id"] in published]


def compare_figures(device: Device, listed: figures.Listed) -> Iterator[Finding]:
    yield figures.with_clinfo(device, listed)
    if device.published["pci_address"]:
        yield figures.with_sysfs(device, SYSFS)
        if device.answers.get("CL_DEVICE_VENDOR_ID") == NVIDIA and shutil.which("nvidia-smi"):
            yield figures.with_nvidia_smi(device)
            yield figures.with_nvidia_smis_health(device)


def put_to_work(exporter: Exporter, device: Device, listed: figures.Listed, others: list[Device]) -> Iterator[Finding]:
    first = load.probe(exporter, device)
    if first["outcome"] != "ok":
        outcome = Outcome.FAILED if first["outcome"] == "failed" else Outcome.NOT_TESTED
        yield Finding("probe", outcome, f"{first['reason']}: {first['detail']}")
        return
    yield load.with_clpeak(exporter, device, listed)
    has_a_sign = (device.published["device_type"] == "cpu" or device.answers.get("CL_DEVICE_VENDOR_ID") == NVIDIA
                  or (figures.sysfs_folder(device, SYSFS) / "gpu_busy_percent").exists())
    if has_a_sign:
        yield load.busy_skip(exporter, device, listed, others)
    else:
        yield Finding("busy skip", Outcome.NOT_TESTED, "its driver gives no sign of a job")


def findings(exporter: Exporter, listing: Json, with_load: bool) -> Iterator[tuple[str, Finding]]:
    devices, unmatched = present_devices(exporter, listing), figures.clinfo()
    if not devices:
        yield "this host", Finding("list", Outcome.FAILED, "the exporter lists no device")
    for device in devices:
        title = "{device_id}: {device}, {platform} {driver_version}".format_map(device.published)
        listed = next((listed for listed in unmatched if listed.is_alike(device)), None)
        if listed is None:
            yield title, Finding("clinfo", Outcome.FAILED, "clinfo does not list it")
            continue
        unmatched.remove(listed)
        yield from ((title, finding) for finding in compare_figures(device, listed))
        if with_load:
            others = [other for other in devices if other is not device]
            yield from ((title, finding) for finding in put_to_work(exporter, device, listed, others))
    for listed in unmatched:
        yield listed.answers.get("CL_DEVICE_NAME", "?"), Finding("clinfo", Outcome.FAILED, "only clinfo lists it")


def test(exporter: Exporter, folder: Path, with_load: bool) -> bool:
    listing = exporter.ask("list")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "machine.json").write_text(json.dumps(recording(listing), indent=1) + "\n")
    counts, last_title = dict.fromkeys(Outcome, 0), None
    with open(folder / "report.txt", "w", encoding="utf-8") as report:

        def say(line: str) -> None:
            printable = "".join(character if character.isprintable() else "?" for character in line)
            print(printable, flush=True)
            print(printable, file=report)

        say(f"{output(str(exporter.program), '--version').strip()} on {platform.platform()}, {time.strftime('%Y-%m-%d')}")
        for title, finding in findings(exporter, listing, with_load):
            if title != last_title:
                say(last_title := title)
            say(f"  {finding.outcome.value:<10}  {finding.check:<10}  {finding.detail}")
            counts[finding.outcome] += 1
        say(", ".join(f"{count} {outcome.value.lower()}" for outcome, count in counts.items()))
    print(f"The report and the recording are in {folder}.")
    return counts[Outcome.FAILED] == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the opencl-exporter binary")
    parser.add_argument("--output", type=Path, default=Path("hardware-report"), help="the folder for both files")
    parser.add_argument("--no-load", action="store_true", help="only compare the figures, which disturbs no job")
    arguments = parser.parse_args()
    absent = [tool for tool in ["clinfo"] + ["clpeak"] * (not arguments.no_load) if not shutil.which(tool)]
    if absent:
        parser.error(f"put {' and '.join(absent)} on PATH")
    try:
        with tempfile.TemporaryDirectory() as state:
            return 0 if test(Exporter(arguments.program.resolve(), Path(state)), arguments.output, not arguments.no_load) else 1
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
