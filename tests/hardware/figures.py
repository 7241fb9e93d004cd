"""The exporter's figures beside those of clinfo, nvidia-smi and sysfs."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from common import Device, Finding, Outcome, judge, output

# What is published, the property that it comes from, and the first's units in one of the second's.
GAUGES = [
    ("compute_units", "CL_DEVICE_MAX_COMPUTE_UNITS", 1),
    ("max_clock_hertz", "CL_DEVICE_MAX_CLOCK_FREQUENCY", 10**6),
    ("global_memory_bytes", "CL_DEVICE_GLOBAL_MEM_SIZE", 1),
    ("local_memory_bytes", "CL_DEVICE_LOCAL_MEM_SIZE", 1),
    ("max_allocation_bytes", "CL_DEVICE_MAX_MEM_ALLOC_SIZE", 1),
]
TRANSFERS_OF_GENERATION = {"1": 2.5e9, "2": 5e9, "3": 8e9, "4": 16e9, "5": 32e9, "6": 64e9}


@dataclass
class Listed:
    """A device as clinfo prints it. clpeak counts platforms and devices in the same way."""

    platform: int
    platform_name: str
    index: int
    answers: dict[str, str] = field(default_factory=dict)

    def is_alike(self, device: Device) -> bool:
        own = (self.platform_name, self.answers.get("CL_DEVICE_NAME"), self.answers.get("CL_DRIVER_VERSION"))
        return own == tuple(words(device.published[key]) for key in ("platform", "device", "driver_version"))


def words(text: object) -> str:
    return " ".join(str(text).split())


def clinfo() -> list[Listed]:
    platforms: list[str] = []
    devices: dict[tuple[int, int], Listed] = {}
    for index, name, value in re.findall(r"^\[[^\]]*/(\*|\d+)\] +(CL_\w+) *(.*)$", output("clinfo", "--raw"), re.M):
        if (index, name) == ("*", "CL_PLATFORM_NAME"):
            platforms.append(words(value))
        elif index != "*":
            platform, position = len(platforms) - 1, int(index)
            listed = devices.setdefault((platform, position), Listed(platform, platforms[-1], position))
            listed.answers.setdefault(name, words(value))
    return list(devices.values())


def as_number(text: str) -> int | None:
    try:
        return int({"CL_TRUE": "1", "CL_FALSE": "0"}.get(text, text), 0)
    except ValueError:
        return None


def compare(check: str, pairs: dict[str, tuple[object, object]]) -> Finding:
    """Each pair is the exporter's figure and the peer's. One that the peer lacks is left out."""
    known = {name: pair for name, pair in pairs.items() if pair[1] is not None}
    if not known:
        return Finding(check, Outcome.NOT_TESTED, "it has no figure for this device")
    wrong = [f"{name} is {own}, not {peers}" for name, (own, peers) in known.items() if own != peers]
    return judge(check, not wrong, "; ".join(wrong) or f"{len(known)} figures agree")


def nearly(own: int | None, peers: int | None) -> tuple[object, object]:
    """A driver keeps some of a card's memory for itself."""
    return (peers if own and peers and 0.9 <= own / peers <= 1.02 else own), peers


def with_clinfo(device: Device, listed: Listed) -> Finding:
    pairs: dict[str, tuple[object, object]] = {}
    for name, own in device.answers.items():
        text = listed.answers.get(name)
        if text is not None and isinstance(own, int):
            pairs[name] = (own, as_number(text))
        elif text is not None and isinstance(own, str):
            dashless = text.replace("-", "") if name == "CL_DEVICE_UUID_KHR" else text
            pairs[name] = (words(own), dashless)
    for key, name, unit in GAUGES:
        number = as_number(listed.answers.get(name, ""))
        pairs[key] = (device.published[key], number * unit if number else None)
    # It moves from one call to the next.
    pairs.pop("CL_DEVICE_GLOBAL_FREE_MEMORY_AMD", None)
    return compare("clinfo", pairs)


def with_nvidia_smi(device: Device) -> Finding:
    own = device.published
    fields = "uuid,driver_version,memory.total,pcie.link.width.max,pcie.link.gen.max"
    answer = output("nvidia-smi", f"--id={own['pci_address']}", f"--query-gpu={fields}", "--format=csv,noheader,nounits")
    try:
        uuid, version, mebibytes, width, generation = answer.strip().split(", ")
    except ValueError:
        return Finding("nvidia-smi", Outcome.FAILED, f"for {own['pci_address']} it says: {words(answer)}")
    size, has_link = as_number(mebibytes), own["pcie_max_link_width"] is not None
    return compare("nvidia-smi", {
        "uuid": (f"GPU-{own['uuid']}", uuid if own["uuid"] else None),
        "driver_version": (own["driver_version"], version),
        "global_memory_bytes": nearly(own["global_memory_bytes"], size and size << 20),
        "pcie_max_link_width": (own["pcie_max_link_width"], as_number(width) if has_link else None),
        "pcie_max_link_transfers_per_second":
            (own["pcie_max_link_transfers_per_second"], TRANSFERS_OF_GENERATION.get(generation) if has_link else None),
    })


def sysfs_folder(device: Device, sysfs: Path) -> Path:
    return sysfs / "bus/pci/devices" / str(device.published["pci_address"])


def with_sysfs(device: Device, sysfs: Path) -> Finding:
    own, folder = device.published, sysfs_folder(device, sysfs)

    def number(file: str) -> int | None:
        return as_number((folder / file).read_text().strip()) if (folder / file).exists() else None

    has_own_memory = device.answers.get("CL_DEVICE_HOST_UNIFIED_MEMORY") == 0
    return compare("sysfs", {
        "on_bus": (own["on_bus"], folder.exists() or None),
        "vendor": (device.answers.get("CL_DEVICE_VENDOR_ID"), number("vendor")),
        "kernel_driver": (own["kernel_driver"], (folder / "driver").resolve().name if (folder / "driver").exists() else None),
        "global_memory_bytes": nearly(own["global_memory_bytes"], number("mem_info_vram_total") if has_own_memory else None),
    })


def with_nvidia_smis_health(device: Device) -> Finding:
    """An answer in brackets is one that the card lacks, and an old nvidia-smi refuses a field that it does not know."""
    def ask(query: str) -> str | None:
        answer = output("nvidia-smi", f"--id={device.published['pci_address']}", query, "--format=csv,noheader").strip()
        return answer if answer and "N/A" not in answer and not answer.startswith(("[", "Field ")) else None

    def is_raised(*queries: str) -> bool | None:
        answers = [answer for answer in map(ask, queries) if answer is not None]
        return any(answer not in ("0", "No", "None") for answer in answers) if answers else None

    kinds = device.published["problems"]
    serial = ask("--query-gpu=serial")
    is_condemned = is_raised("--query-remapped-rows=remapped_rows.failure", "--query-gpu=gpu_recovery_action")
    is_pending = is_raised("--query-remapped-rows=remapped_rows.pending", "--query-gpu=retired_pages.pending")
    return compare("NVML", {
        "serial": (device.published["serial"], serial if serial and serial.strip("0") else None),
        "device_unavailable": ("device_unavailable" in kinds, is_condemned),
        "hardware_errors": ("hardware_errors" in kinds, None if is_condemned else is_pending),
    })
