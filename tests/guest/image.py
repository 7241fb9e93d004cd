"""Builds what the guest boots from: an initramfs with BusyBox, the exporter and the test driver, and an empty disk."""

from __future__ import annotations

import json
import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from cards import CARDS
from checks import Failure, require

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parents[1] / "target/tools"
REMEDY = "run tests/tools/install.sh guest"
MODULES = ["virtio_pci", "virtio_blk", "crc32c_generic", "ext4", "vfio_pci", "aer_inject"]
DRIVER = "/opt/libemulated.so"


class Image(NamedTuple):
    kernel: Path
    initramfs: Path


def tool(name: str) -> str:
    # Only root has sbin on its PATH.
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if not found:
        raise Failure(f"{name} is not installed: {REMEDY}")
    return found


def output(name: str, *arguments: str | Path) -> str:
    return subprocess.run([tool(name), *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def unpacked(pattern: str) -> Path:
    for path in TOOLS.glob(pattern):
        return path
    raise Failure(f"there is no {TOOLS / pattern}: {REMEDY}")


def module_name(path: str) -> str:
    return Path(path).name.partition(".")[0].replace("-", "_")


def modules_in_order() -> dict[str, bytes]:
    """Each comes after those that it needs. A kernel that is only unpacked has no modules.dep to say so."""
    built_in = unpacked("kernel/**/modules.builtin")
    skipped = set(map(module_name, built_in.read_text().split()))
    files = {module_name(path.name): path for path in built_in.parent.rglob("*.ko*")}
    ordered: dict[str, bytes] = {}

    def visit(name: str) -> None:
        if name in ordered or name in skipped:
            return
        require(name in files, f"the kernel has no module {name}")
        content = files[name].read_bytes()
        if files[name].suffix == ".xz":
            content = lzma.decompress(content)
        for needs in re.findall(rb"\0depends=([\w,-]+)", content):
            for needed in needs.decode().split(","):
                visit(module_name(needed))
        ordered[name] = content

    for name in MODULES:
        visit(name)
    return ordered


def libraries(*programs: Path) -> set[str]:
    """The exporter opens the ICD loader at run time, so ldd does not name that one."""
    loaders = re.findall(r"libOpenCL\.so\.1 \(.*x86-64.*=> (\S+)", output("ldconfig", "--print-cache"))
    require(bool(loaders), f"there is no ICD loader: {REMEDY}")
    return {loaders[0], *re.findall(r"(/\S+) \(0x", output("ldd", loaders[0], *programs))}


def description() -> str:
    platform = {
        "CL_PLATFORM_NAME": "Emulated",
        "CL_PLATFORM_VENDOR": "QEMU",
        "CL_PLATFORM_VERSION": "OpenCL 1.2 ",
        "faults": {"wait_on_list": 1},
        "devices": [card.for_test_driver() for card in CARDS],
    }
    return json.dumps({"platforms": [platform]})


def build(program: Path, driver: Path, folder: Path) -> Image:
    root = folder / "root"

    def place(path: str) -> Path:
        target = root / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    busybox = unpacked("busybox-static/**/bin/busybox")
    shutil.copy(busybox, place("/bin/busybox"))
    place("/bin/sh").symlink_to("busybox")
    shutil.copy(HERE / "init.sh", place("/init"))
    for position, (name, content) in enumerate(modules_in_order().items()):
        place(f"/modules/{position:02}-{name}.ko").write_bytes(content)

    output("strip", "-o", place("/bin/opencl-exporter"), program)
    output("strip", "-o", place(DRIVER), driver)
    for library in libraries(program, driver):
        shutil.copy(library, place(library))
    place(f"{DRIVER}.json").write_text(description())
    place("/etc/OpenCL/vendors/emulated.icd").write_text(f"{DRIVER}\n")

    image = Image(unpacked("kernel/boot/vmlinuz-*"), folder / "initramfs")
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    subprocess.run([busybox, "cpio", "-o", "-H", "newc", "-R", "0:0", "-F", image.initramfs],
                   cwd=root, input=names, text=True, check=True)
    return image


def make_disk(path: Path) -> None:
    path.touch()
    output("mke2fs", "-q", "-t", "ext4", path, "32M")
