"""Runs the programs that `tests/tools/install.sh compilers` unpacks."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path
from typing import Mapping, Sequence

ROOT = Path(__file__).resolve().parents[2]
UNPACKED = ROOT / "target/tools/compilers"
CONDA = ROOT / "target/tools/compilers-conda"
LIBRARIES = UNPACKED / "usr/lib/x86_64-linux-gnu"
WITH_LIBRARIES = {"LD_LIBRARY_PATH": f"{LIBRARIES}:{UNPACKED}/usr/lib/llvm-22/lib:{UNPACKED}/usr/lib"}

CLANG = UNPACKED / "usr/lib/llvm-22/bin/clang"
AMD_BUILT_INS = CONDA / "lib/amdgcn/bitcode"
NVIDIA_BUILT_INS = UNPACKED / "usr/lib/clc/nvptx64--nvidiacl.bc"
PTXAS = UNPACKED / "wheels/nvidia/cuda_nvcc/bin/ptxas"
NVDISASM = CONDA / "bin/nvdisasm"
OCLOC = UNPACKED / "usr/bin/ocloc"
INTEL_RUNTIME = LIBRARIES / "intel-opencl/libigdrcl.so"
ALL = [CLANG, AMD_BUILT_INS, NVIDIA_BUILT_INS, PTXAS, NVDISASM, OCLOC, INTEL_RUNTIME]


class Failure(Exception):
    pass


def run(
    command: Sequence[str | Path], folder: Path, settings: Mapping[str, str], status: int = 0
) -> subprocess.CompletedProcess[str]:
    # The caller's settings for the exporter and the loader must not reach the test.
    foreign = ("OPENCL_", "OCL_ICD_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    try:
        ended = subprocess.run(
            command, cwd=folder, env={**inherited, **settings}, capture_output=True, text=True, timeout=300
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from error
    if ended.returncode != status:
        said = (ended.stdout + ended.stderr).strip()
        raise Failure(f"{Path(command[0]).name} ended with status {ended.returncode}, not {status}:\n{said}")
    return ended
