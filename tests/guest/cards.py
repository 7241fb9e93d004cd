"""The guest's two cards. Each is a virtio device with a display's class, which the test driver lists as a GPU."""

from __future__ import annotations

from typing import NamedTuple

KERNEL_DRIVER = "virtio-pci"


class Card(NamedTuple):
    slot: int

    @property
    def name(self) -> str:
        return f"card{self.slot}"

    @property
    def address(self) -> str:
        return f"0000:{self.slot:02x}:00.0"

    @property
    def folder(self) -> str:
        return f"/sys/bus/pci/devices/{self.address}"

    def port_for_qemu(self) -> dict[str, object]:
        return {"driver": "pcie-root-port", "id": f"port{self.slot}", "slot": self.slot, "addr": f"{self.slot + 1:x}"}

    def for_qemu(self) -> dict[str, object]:
        return {"driver": "virtio-serial-pci", "id": self.name, "bus": f"port{self.slot}", "class": 0x380, "aer": True}

    def for_test_driver(self) -> dict[str, object]:
        return {
            # The exporter would not believe a real maker's name at an address that has virtio's vendor id.
            "CL_DEVICE_NAME": "Emulated GPU",
            "CL_DEVICE_VENDOR": "QEMU",
            "CL_DEVICE_VERSION": "OpenCL 1.2 ",
            "CL_DRIVER_VERSION": "1.0",
            "CL_DEVICE_GLOBAL_MEM_SIZE": 8 << 30,
            "CL_DEVICE_EXTENSIONS": "cl_khr_pci_bus_info",
            "CL_DEVICE_PCI_BUS_INFO_KHR": [0, self.slot, 0, 0],
            "faults": {"listed_while": f"/sys/bus/pci/drivers/{KERNEL_DRIVER}/{self.address}"},
        }


FIRST, SECOND = CARDS = (Card(1), Card(2))
