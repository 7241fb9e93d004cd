#!/usr/bin/env python3
"""Compiles the text that opencl-exporter gives a GPU for AMD's, NVIDIA's and Intel's cards. Needs no GPU.

Fails on a warning, a spill, or an arithmetic loop with fewer multiplications than the exporter counts.
"""

from __future__ import annotations

import argparse
import re
import sys
import tempfile
from functools import lru_cache, partial
from pathlib import Path
from typing import Callable

import intel_runtime
import tools
from back_ends import Amd, BackEnd, Intel, Nvidia
from sources import Gpu, Source, capture
from tools import Failure

AMD = Gpu("rocm-gfx1030")
NVIDIA = Gpu("nvidia-10x-rtx2080ti")
INTEL = Gpu("intel-neo-hd630")
INTEL_WITHOUT_FP64 = INTEL._replace(has_fp64=False)

# Each target gets the text of a recorded GPU like it.
TARGETS: list[tuple[str, BackEnd, Gpu]] = [
    ("gfx90a", Amd(), AMD),
    ("gfx942", Amd(), AMD),
    ("gfx1030", Amd(), AMD),
    ("gfx1100", Amd(), AMD),
    ("sm_80", Nvidia(), NVIDIA),
    ("sm_90", Nvidia(), NVIDIA),
    ("skl", Intel(), INTEL),
    ("tgllp", Intel(), INTEL_WITHOUT_FP64),
    ("dg2", Intel(), INTEL_WITHOUT_FP64),
    ("pvc", Intel(), INTEL),
]
# Not pvc: with no hardware, a probe of it never ends.
RUNTIME_TARGETS = [("tgllp", INTEL_WITHOUT_FP64), ("skl", INTEL)]


def counted_multiplications() -> int:
    """Those among OPERATIONS_IN_A_ROUND: two steps, each with one for `y` and one for every sum."""
    text = (tools.ROOT / "src/opencl/arithmetic/answer.rs").read_text()
    sums = re.search(r"const SUMS: usize = (\d+);", text)
    if not sums or "OPERATIONS_IN_A_ROUND: usize = 2 * (3 + 2 * SUMS) + 1;" not in text:
        raise Failure("answer.rs counts the operations in another way than this test")
    return 2 * (1 + int(sums[1]))


def new_folder(scratch: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=scratch))


def check_target(target: str, back_end: BackEnd, sources: list[Source], scratch: Path) -> str:
    counted, in_a_lane = counted_multiplications(), {}
    for source in sources:
        code = back_end.compile(source.path, target, new_folder(scratch))
        absent = sorted(set(source.kernels) - set(code))
        if absent:
            raise Failure(f"no machine code for {', '.join(absent)}")
        for kernel, width in source.widths.items():
            number_type = kernel.split("_")[1]
            in_a_lane[number_type] = back_end.in_a_round(code[kernel], number_type) / width
    found = ", ".join(f"{number_type} {count:g}" for number_type, count in in_a_lane.items())
    summary = f"of {counted} multiplications a round: {found}"
    if min(in_a_lane.values()) < counted:
        raise Failure(summary)
    return f"{sum(len(source.kernels) for source in sources)} kernels; {summary}"


def passes(name: str, check: Callable[[], str]) -> bool:
    try:
        print(f"ok      {name}: {check()}", flush=True)
    except Failure as failure:
        print(f"FAILED  {name}: {failure}", flush=True)
        return False
    return True


def check_all(program: Path, driver: Path, scratch: Path) -> bool:
    @lru_cache(maxsize=None)
    def text_for(gpu: Gpu) -> list[Source]:
        return capture(program, driver, gpu, new_folder(scratch))

    def compiler(target: str, back_end: BackEnd, gpu: Gpu) -> str:
        return check_target(target, back_end, text_for(gpu), scratch)

    def runtime(target: str, gpu: Gpu) -> str:
        return intel_runtime.check(program, target, text_for(gpu), new_folder(scratch))

    results = [passes(row[0], partial(compiler, *row)) for row in TARGETS]
    results += [passes(f"Intel's runtime as {row[0]}", partial(runtime, *row)) for row in RUNTIME_TARGETS]
    return all(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="a built opencl-exporter")
    parser.add_argument("driver", type=Path, help="the built test driver")
    arguments = parser.parse_args()
    for given in (arguments.program, arguments.driver):
        if not given.is_file():
            parser.error(f"{given} is not a file")
    for tool in tools.ALL:
        if not tool.exists():
            sys.exit(f"{tool} is missing. Run tests/tools/install.sh compilers")
    with tempfile.TemporaryDirectory(prefix="opencl-compilers-") as scratch:
        passed = check_all(arguments.program.resolve(), arguments.driver.resolve(), Path(scratch))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
