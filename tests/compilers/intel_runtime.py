"""Intel's real GPU runtime, which can present a card and build for it with no hardware. It computes nothing.

As a script: builds `SOURCE KERNEL...` on the loader's first GPU, and prints the build log.
"""

from __future__ import annotations

import ctypes
import json
import sys
from ctypes import byref, c_char_p, c_int32, c_size_t, c_uint64, c_void_p
from pathlib import Path

from back_ends import refuse
from sources import Source, exporter_settings
from tools import INTEL_RUNTIME, WITH_LIBRARIES, Failure, run

CL_DEVICE_TYPE_GPU = c_uint64(4)
CL_PROGRAM_BUILD_LOG = 0x1183


def check(program: Path, target: str, sources: list[Source], folder: Path) -> str:
    settings = {
        **WITH_LIBRARIES,
        **exporter_settings(INTEL_RUNTIME, folder),
        "NEOReadDebugKeys": "1",
        "SetCommandStreamReceiver": "1",
        "AUBDumpCaptureFileName": "/dev/null",
        "ProductFamilyOverride": target,
    }
    platforms = json.loads(run([program, "list", "--json"], folder, settings).stdout)["platforms"]
    listed = [(it["CL_DEVICE_VENDOR_ID"], it["CL_DEVICE_TYPE"]) for each in platforms for it in each["devices"]]
    if listed != [(0x8086, CL_DEVICE_TYPE_GPU.value)]:
        raise Failure(f"listed the vendors and types {listed}, not one Intel GPU")

    probed = json.loads(run([program, "probe", "--force", "--json"], folder, settings, status=1).stdout)["devices"][0]
    if probed["reason"] != "wrong_result":
        raise Failure(f"the verdict is {probed['reason']}, not wrong_result: {probed['detail']}")

    # That verdict ends a burn-in before it has built its own program.
    for source in sources:
        # A process of its own, since the dynamic linker reads its path only at the start.
        log = run([sys.executable, Path(__file__).resolve(), source.path, *source.kernels], folder, settings).stdout
        refuse("(?i)warning", log, "warns")
    return f"listed, wrong_result, {sum(len(source.kernels) for source in sources)} kernels built"


def build(source: Path, kernels: list[str]) -> None:
    loader, status = ctypes.CDLL("libOpenCL.so.1"), c_int32()

    def succeed(what: str, code: int) -> None:
        if code != 0:
            sys.exit(f"{what} failed with {code}")

    def create(name: str, *arguments: object) -> c_void_p:
        function = loader[name]
        function.restype = c_void_p
        created = c_void_p(function(*arguments, byref(status)))
        succeed(name, status.value)
        return created

    platform, device = c_void_p(), c_void_p()
    succeed("clGetPlatformIDs", loader.clGetPlatformIDs(1, byref(platform), None))
    succeed("clGetDeviceIDs", loader.clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, byref(device), None))
    context = create("clCreateContext", None, 1, byref(device), None, None)
    program = create("clCreateProgramWithSource", context, 1, byref(c_char_p(source.read_bytes())), None)
    built = loader.clBuildProgram(program, 1, byref(device), b"", None, None)
    log = ctypes.create_string_buffer(1 << 20)
    logged = loader.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, c_size_t(len(log)), log, None)
    print(log.value.decode(errors="replace"))
    succeed("clBuildProgram", built)
    succeed("clGetProgramBuildInfo", logged)
    for kernel in kernels:
        create("clCreateKernel", program, kernel.encode())


if __name__ == "__main__":
    build(Path(sys.argv[1]), sys.argv[2:])
