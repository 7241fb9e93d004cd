"""Each scenario gets a new guest, whose daemon has found both cards and no problem."""

from __future__ import annotations

import time

import kernel
from cards import CARDS, FIRST, KERNEL_DRIVER, SECOND
from checks import require, same, wait_for
from host import STATE, Entry, Host

MISSING = ("device_missing", FIRST.address)
PASSED_THROUGH = ("passed_through", SECOND.address)
ERRORS = ("hardware_errors", SECOND.address)
DRIVER_DOWN = ("driver_down", "emulated")
# How long the guest is suspended or off. Half of it allows for an age that is a listing behind.
BREAK_SECONDS = 16


def began(problem: Entry) -> Entry:
    return f"problem_began {problem[0]}", problem[1]


def ended(problem: Entry) -> Entry:
    return f"problem_ended {problem[0]}", problem[1]


def age_of_loss(host: Host) -> float:
    return float(host.problem("device_missing")["duration_seconds"])


def expect_cause(host: Host, words: str) -> None:
    text = host.problem("hardware_errors")["text"]
    require(words in text, f"{text!r} does not say {words!r}")


def lose_first_card(host: Host) -> None:
    kernel.unplug(host.machine, FIRST)
    host.expect([MISSING], [began(MISSING)])


def first_start(host: Host) -> None:
    host.expect([], [("device_found", card.address) for card in CARDS])
    same("the kernel drivers", [host.device(card)["kernel_driver"] for card in CARDS], [KERNEL_DRIVER] * 2)


def unplug(host: Host) -> None:
    lose_first_card(host)
    same("on_bus", [host.device(card)["on_bus"] for card in CARDS], [False, True])
    same("opencl_host_ready", host.metric("opencl_host_ready"), 0)

    kernel.plug_in(host.machine, FIRST)
    host.expect([], [ended(MISSING)])
    same("the losses", [host.device(card)["losses"] for card in CARDS], [1, 0])
    same("opencl_host_ready", host.metric("opencl_host_ready"), 1)


def vfio(host: Host) -> None:
    # Between its two drivers the card has none, and a listing just then would rightly miss it.
    with host.listings_held():
        kernel.bind(host.machine, SECOND, "vfio-pci")
    host.expect([PASSED_THROUGH], [began(PASSED_THROUGH)])
    same("the kernel driver", host.device(SECOND)["kernel_driver"], "vfio-pci")
    same("opencl_host_ready", host.metric("opencl_host_ready"), 1)

    # This listing lacks the card and ends after its return, which must not make it missing.
    with host.listings_held():
        kernel.bind(host.machine, SECOND, KERNEL_DRIVER)
    host.expect([], [ended(PASSED_THROUGH)])
    same("the losses", host.device(SECOND)["losses"], 0)


def suspend(host: Host) -> None:
    def time_not_aged() -> float:
        return kernel.seconds_since_boot(host.machine) - age_of_loss(host)

    lose_first_card(host)
    before = time_not_aged()
    with host.listings_held():
        kernel.suspend(host.machine, BREAK_SECONDS)
    host.expect([MISSING], [])
    left_out = time_not_aged() - before
    require(left_out > BREAK_SECONDS / 2, f"the age leaves out {left_out:.1f} s of {BREAK_SECONDS} s in suspend")
    same("the listings discarded for a suspend", host.log().count("the host was suspended meanwhile"), 1)
    same("the driver's failures", host.metric("opencl_driver_failures_total"), 0)


def power_cut(host: Host) -> None:
    def inventory() -> list[list[object]]:
        return [[device[key] for key in ("device_id", "condition", "losses")] for device in host.api("devices")]

    lose_first_card(host)
    # An age that began anew after the cut must not catch up with this one.
    wait_for("the loss is old enough", lambda: age_of_loss(host) > 20, True)
    kernel.add_corrected_errors(host.machine, SECOND, 500)
    host.expect([MISSING, ERRORS], [began(ERRORS)])
    events, devices, age = host.api("events"), inventory(), age_of_loss(host)
    host.machine.run("echo unsynced >/var/lib/witness")
    host.machine.cut_power()
    time.sleep(BREAK_SECONDS)

    # The kernel's counts are 0 again and the card is gone, so both problems can come only from the disk.
    host.power_on([SECOND])
    host.start_daemon()
    new_age = age_of_loss(host)
    require(not host.machine.succeeds("test -s /var/lib/witness"), "the cut spared a file that nobody had synced")
    most = age + kernel.seconds_since_boot(host.machine) + BREAK_SECONDS / 2
    require(0.9 * age <= new_age <= most, f"the loss was {age:.1f} s old, and is {new_age:.1f} s old after the cut")
    host.expect([MISSING, ERRORS], [("host_rebooted", "host")])
    same("the earlier events", host.api("events")[:-1], events)
    same("the devices", inventory(), devices)
    same("the damaged files", host.machine.run(f"find {STATE} -name '*.damaged-*'"), "")

    kernel.plug_in(host.machine, FIRST)
    host.expect([ERRORS], [ended(MISSING)])


def corrected_errors(host: Host) -> None:
    kernel.add_corrected_errors(host.machine, SECOND, 499)
    host.expect([], [])

    kernel.add_corrected_errors(host.machine, SECOND, 1)
    host.expect([ERRORS], [began(ERRORS)])
    expect_cause(host, "corrected PCIe errors")

    host.machine.run(f"opencl-exporter clear --state.directory={STATE} {SECOND.address}")
    host.expect([], [("cleared", SECOND.address), ended(ERRORS)])


def fatal_error(host: Host) -> None:
    kernel.add_uncorrected_error(host.machine, SECOND, is_fatal=False)
    host.expect([], [])

    kernel.add_uncorrected_error(host.machine, SECOND, is_fatal=True)
    host.expect([ERRORS], [began(ERRORS)])
    expect_cause(host, "fatal PCIe error")


def out_of_memory(host: Host) -> None:
    def lose_workers(worker: int, count: int) -> None:
        for _ in range(count):
            earlier = host.processes_that_logged("waiting")
            # A daemon that ran on might start its next worker soon enough to lose that one to the same job.
            host.machine.run(f"kill -STOP {host.daemon}")
            same("killed before the job that took the memory", kernel.exhaust_memory(host.machine), [worker])
            host.machine.run(f"kill -CONT {host.daemon}")
            worker = host.held_worker(other_than=earlier)

    with host.listings_held() as worker:
        lose_workers(worker, 2)
    host.expect([], [])
    same("the driver's failures", host.metric("opencl_driver_failures_total"), 0)

    # The third kill in a row is a crash, and the fourth takes the second try.
    with host.listings_held() as worker:
        lose_workers(worker, 4)
        host.expect_now([DRIVER_DOWN], [began(DRIVER_DOWN)])
    host.expect([], [ended(DRIVER_DOWN)])


ALL = [unplug, vfio, suspend, power_cut, corrected_errors, fatal_error, out_of_memory]
