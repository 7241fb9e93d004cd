"""How a scenario waits, compares and fails."""

from __future__ import annotations

import time
from typing import Callable, TypeVar

# An emulated processor on a busy host is very slow. Only a failure waits this long.
PATIENCE_SECONDS = 120

T = TypeVar("T")


class Failure(Exception):
    pass


def require(holds: bool, complaint: str) -> None:
    if not holds:
        raise Failure(complaint)


def same(what: str, found: T, wanted: T) -> None:
    require(found == wanted, f"{what}: wanted {wanted}, found {found}")


def wait_for(what: str, read: Callable[[], T], wanted: T) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (found := read()) != wanted and time.monotonic() < deadline:
        time.sleep(0.2)
    same(what, found, wanted)
