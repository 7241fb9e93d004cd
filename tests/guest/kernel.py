"""What can happen to a host. Each function returns once the guest's kernel shows that it has happened."""

from __future__ import annotations

import re
import struct
import time

from cards import Card
from checks import same, wait_for
from machine import Machine

BAD_TLP = 1 << 6


def unplug(machine: Machine, card: Card) -> None:
    machine.tell_qemu("device_del", {"id": card.name})
    wait_for("the card is on the bus", lambda: machine.succeeds(f"test -e {card.folder}"), False)
    # QEMU lets go of it only when the kernel has turned the slot off.
    wait_for("QEMU has the card", lambda: card.name in (
        device["name"] for device in machine.tell_qemu("qom-list", {"path": "/machine/peripheral"})), False)


def plug_in(machine: Machine, card: Card) -> None:
    machine.tell_qemu("device_add", card.for_qemu())
    wait_for("the card has a driver", lambda: machine.succeeds(f"test -e {card.folder}/driver"), True)


def bind(machine: Machine, card: Card, driver: str) -> None:
    machine.run(f"cd {card.folder}; echo {driver} >driver_override; echo {card.address} >driver/unbind; "
                f"echo {card.address} >/sys/bus/pci/drivers/{driver}/bind; echo >driver_override")


def suspend(machine: Machine, seconds: float) -> None:
    machine.shell.send("echo mem >/sys/power/state")
    wait_for("the guest's state", machine.state, "suspended")
    time.sleep(seconds)
    machine.tell_qemu("system_wakeup")
    machine.finish("the suspend")


def seconds_since_boot(machine: Machine) -> float:
    """With the time in suspend."""
    return float(machine.run("cat /proc/uptime").split()[0])


def port_count(card: Card, severity: str) -> str:
    return f"{card.folder}/../aer_rootport_total_err_{severity}"


def add_corrected_errors(machine: Machine, card: Card, count: int) -> None:
    """QEMU drops the corrected errors that it is asked for, so these come from the kernel's aer_inject."""
    # struct aer_error_inj: bus, device, function, uncorrectable and correctable status, four header words, domain.
    request = "".join(f"\\{byte:o}" for byte in struct.pack("<BBBxII16xI", card.slot, 0, 0, 0, BAD_TLP, 0))
    file = port_count(card, "cor")
    before = int(machine.run(f"cat {file}"))
    # Errors that come faster than the kernel handles them would count as one.
    machine.run(f"for wanted in $(seq {before + 1} {before + count}); do printf '{request}' >/dev/aer_inject; "
                f"until read -r seen <{file} && [ $seen -ge $wanted ]; do :; done; done")
    same("the port's corrected errors", int(machine.run(f"cat {file}")), before + count)


def add_uncorrected_error(machine: Machine, card: Card, is_fatal: bool) -> None:
    error, severity = ("DLP", "fatal") if is_fatal else ("POISON_TLP", "nonfatal")
    file = port_count(card, severity)
    before = int(machine.run(f"cat {file}"))
    machine.tell_qemu("human-monitor-command", {"command-line": f"pcie_aer_inject_error {card.name} {error}"})
    wait_for(f"the port's {severity} errors", lambda: int(machine.run(f"cat {file}")), before + 1)


def exhaust_memory(machine: Machine) -> list[int]:
    """Starts a job that grows until it is killed. Gives the processes that the OOM killer chose before that one."""
    job = int(machine.run("dmesg -c >/dev/null; tail /dev/zero & echo $!; wait 2>/dev/null"))
    killed = [int(process) for process in re.findall(r"Killed process (\d+)", machine.run("dmesg | grep Killed"))]
    same("the OOM killer's last choice", killed[-1], job)
    return killed[:-1]
