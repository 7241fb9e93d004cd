"""One boot of the guest: QEMU's process, its monitor, and a shell inside. It has no network, and nothing listens."""

from __future__ import annotations

import json
import socket
import subprocess
from pathlib import Path
from typing import Any, Iterable

from cards import CARDS, Card
from checks import PATIENCE_SECONDS, Failure, require, same
from image import Image, tool

END_OF_ANSWER = "status of the command: "


class Channel:
    """Lines to and from one of QEMU's character devices."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.ours, self.theirs = socket.socketpair()
        self.ours.settimeout(PATIENCE_SECONDS)
        self.lines = self.ours.makefile(encoding="utf-8", errors="replace")

    def option(self) -> str:
        return f"socket,id={self.name},fd={self.theirs.fileno()}"

    def send(self, line: str) -> None:
        self.ours.sendall(f"{line}\n".encode())

    def receive(self) -> str:
        try:
            line = self.lines.readline()
        except OSError as error:
            raise Failure(f"the guest's {self.name} does not answer: {error}") from error
        require(bool(line), "QEMU has ended")
        return line

    def close(self) -> None:
        self.lines.close()
        self.ours.close()


class Machine:
    def __init__(self, image: Image, disk: Path, console: Path, cards: Iterable[Card]) -> None:
        self.shell, self.monitor = channels = Channel("shell"), Channel("monitor")
        devices = [card.port_for_qemu() for card in CARDS] + [card.for_qemu() for card in cards]
        self.process = subprocess.Popen([
            tool("qemu-system-x86_64"), "-nodefaults", "-no-reboot", "-display", "none", "-nic", "none",
            "-machine", "q35,accel=tcg", "-cpu", "Nehalem", "-smp", "1", "-m", "256",
            "-kernel", str(image.kernel), "-initrd", str(image.initramfs),
            "-append", "console=ttyS0 loglevel=3 panic=-1 intel_iommu=on mitigations=off cryptomgr.notests",
            "-drive", f"file={disk},format=raw,if=virtio",
            "-serial", f"file:{console}",
            "-chardev", self.shell.option(), "-serial", "chardev:shell",
            "-chardev", self.monitor.option(), "-mon", "monitor,mode=control",
            # vfio-pci takes only a card that is behind an IOMMU.
            "-device", "intel-iommu",
            # The slots then belong to the kernel's own PCIe hot-plug driver, as in a server.
            "-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off",
            *(word for device in devices for word in ("-device", json.dumps(device))),
        ], stdin=subprocess.DEVNULL, pass_fds=[channel.theirs.fileno() for channel in channels])
        for channel in channels:
            channel.theirs.close()

    def wait_for_boot(self) -> None:
        self.tell_qemu("qmp_capabilities")
        self.finish("the boot")

    def cut_power(self) -> None:
        self.process.kill()
        self.process.wait()
        self.shell.close()
        self.monitor.close()

    def tell_qemu(self, command: str, arguments: dict[str, object] | None = None) -> Any:
        self.monitor.send(json.dumps({"execute": command, "arguments": arguments or {}}))
        while True:
            message = json.loads(self.monitor.receive())
            require("error" not in message, f"QEMU refused {command}: {message}")
            if "return" in message:
                return message["return"]

    def state(self) -> str:
        return str(self.tell_qemu("query-status")["status"])

    def run(self, command: str) -> str:
        """The command is one line."""
        self.shell.send(command)
        return self.finish(command)

    def finish(self, what: str) -> str:
        answer = ""
        while not (line := self.shell.receive()).startswith(END_OF_ANSWER):
            answer += line
        same(f"the status of `{what}`, which said {answer.strip()!r}", int(line[len(END_OF_ANSWER):]), 0)
        return answer.strip()

    def succeeds(self, command: str) -> bool:
        return self.run(f"if {{ {command}; }} >/dev/null 2>&1; then echo yes; fi") == "yes"
