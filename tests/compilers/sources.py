"""The text that the exporter gives a GPU, as the test driver saves it."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path
from typing import Mapping, NamedTuple

from tools import ROOT, Failure, run

KERNELS = {
    "answers_tally",
    "arithmetic_fp32",
    "arithmetic_fp64",
    "arithmetic_int32",
    "built_ins",
    "exchange",
    "memory_copy",
    "memory_tally",
    "memory_verify",
    "memory_write",
    "tally",
    "tally_sum",
    "touch",
}


class Gpu(NamedTuple):
    """The first device of a recorded machine."""

    machine: str
    has_fp64: bool = True


class Source(NamedTuple):
    path: Path
    kernels: list[str]
    # The lanes of each arithmetic kernel's vectors.
    widths: dict[str, int]


def read(path: Path) -> Source:
    text = path.read_text()
    widths = dict(re.findall(r"#define NAME (\w+)\n.*\n#define WIDTH (\d+)", text))
    plain = re.findall(r"__kernel void ([a-z]\w*)", text)
    return Source(path, [*plain, *widths], {kernel: int(width) for kernel, width in widths.items()})


def exporter_settings(driver: Path, folder: Path) -> Mapping[str, str]:
    return {
        "OCL_ICD_VENDORS": str(driver),
        "OPENCL_EXPORTER_STATE_DIRECTORY": str(folder / "state"),
        "OPENCL_EXPORTER_PROBE_MAX_MEMORY": "16MiB",
    }


def capture(program: Path, driver: Path, gpu: Gpu, folder: Path) -> list[Source]:
    platform = json.loads((ROOT / f"tests/machines/{gpu.machine}.json").read_text())["platforms"][0]
    device = platform["devices"][0]
    device["faults"] = {"save_sources": 1}
    expected = KERNELS
    if not gpu.has_fp64:
        device["CL_DEVICE_EXTENSIONS"] = device["CL_DEVICE_EXTENSIONS"].replace("cl_khr_fp64", "")
        expected = KERNELS - {"arithmetic_fp64"}
    library = folder / "driver.so"
    shutil.copy(driver, library)
    Path(f"{library}.json").write_text(json.dumps({"platforms": [{**platform, "devices": [device]}]}))

    # A real card of this host may have the recorded address, and be busy.
    for command in (["probe", "--force"], ["burn-in", "--force", "--for", "1s", "--memory", "16MiB"]):
        run([program, *command], folder, exporter_settings(library, folder))

    sources = [read(path) for path in sorted(Path(f"{library}.sources").glob("*.cl"))]
    saved = {kernel for source in sources for kernel in source.kernels}
    if saved != expected:
        raise Failure(f"not saved: {sorted(expected - saved)}; not expected: {sorted(saved - expected)}")
    return sources
