#!/usr/bin/env python3
"""Runs the daemon on a real Linux kernel in QEMU, through what happens to real hosts. It needs no KVM and no root.

Status 0: every scenario passed. 1: one failed, or a tool is missing.
"""

from __future__ import annotations

import argparse
import contextlib
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

import image
import scenarios
from checks import Failure
from host import Host


def show_logs(host: Host) -> None:
    print(host.console.read_text(errors="replace")[-4000:], file=sys.stderr)
    with contextlib.suppress(Failure, OSError):
        print(host.log(), file=sys.stderr)


def passes(scenario: Callable[[Host], None], host: Host) -> bool:
    start = time.monotonic()
    host.power_on()
    try:
        host.start_daemon()
        scenarios.first_start(host)
        scenario(host)
    except Failure as failure:
        print(f"FAILED  {scenario.__name__}: {failure}", flush=True)
        show_logs(host)
        return False
    finally:
        host.machine.cut_power()
    print(f"ok      {scenario.__name__} ({time.monotonic() - start:.0f} s)", flush=True)
    return True


def main() -> int:
    by_name = {scenario.__name__: scenario for scenario in scenarios.ALL}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="opencl-exporter, built for x86-64")
    parser.add_argument("driver", type=Path, help="the test driver's library")
    parser.add_argument("--only", action="append", choices=by_name, help="run this scenario; may be repeated")
    arguments = parser.parse_args()

    # An exit ends QEMU on its way, which the signal's default would not.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="opencl-guest-") as folder:
        built = image.build(arguments.program, arguments.driver, Path(folder))
        results = [passes(by_name[name], Host(built, Path(tempfile.mkdtemp(dir=folder))))
                   for name in arguments.only or by_name]
    return 0 if all(results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"{sys.argv[0]}: {failure}")
