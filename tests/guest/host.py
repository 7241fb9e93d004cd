"""The guest with the exporter's daemon on it, as a scenario sees it."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Any, Iterable, Iterator, Tuple

from cards import CARDS, Card
from checks import same, wait_for
from image import DRIVER, Image, make_disk
from machine import Machine

ADDRESS = "127.0.0.1:10146"
STATE = "/var/lib/opencl-exporter"
LOG = "/tmp/exporter.log"
# The guest has no runtime for kernels, so it cannot be probed. A listing that is held must not time out.
FLAGS = (f"--web.listen-address={ADDRESS} --state.directory={STATE} --probe.disable "
         "--enumerate.interval=500ms --enumerate.timeout=30m")

# A problem's kind, or an event's with that of its problem; and a card's address, a driver's name, or "host".
Entry = Tuple[str, str]


class Host:
    machine: Machine
    daemon: int

    def __init__(self, image: Image, folder: Path) -> None:
        self.image, self.disk, self.console = image, folder / "disk", folder / "console"
        self.events_checked = 0
        make_disk(self.disk)

    def power_on(self, cards: Iterable[Card] = CARDS) -> None:
        self.machine = Machine(self.image, self.disk, self.console, cards)

    def start_daemon(self) -> None:
        self.machine.wait_for_boot()
        self.daemon = int(self.machine.run(f"opencl-exporter {FLAGS} >{LOG} 2>&1 & echo $!"))
        wait_for("the daemon is ready", lambda: self.machine.succeeds(f"wget -qO- http://{ADDRESS}/-/ready"), True)

    def get(self, path: str) -> str:
        return self.machine.run(f"wget -qO- http://{ADDRESS}{path}")

    def api(self, name: str) -> list[dict[str, Any]]:
        return list(json.loads(self.get(f"/api/v1/{name}"))[name])

    def metric(self, name: str) -> float:
        """The sum of its series. It fails if there is none."""
        lines = self.machine.run(f"wget -qO- http://{ADDRESS}/metrics | grep '^{name}[{{ ]'").splitlines()
        return sum(float(line.split()[-1]) for line in lines)

    def only(self, name: str, key: str, value: str) -> dict[str, Any]:
        found = [entry for entry in self.api(name) if entry[key] == value]
        same(f"the {name} with {value}", len(found), 1)
        return found[0]

    def device(self, card: Card) -> dict[str, Any]:
        return self.only("devices", "pci_address", card.address)

    def problem(self, kind: str) -> dict[str, Any]:
        return self.only("problems", "problem", kind)

    def log(self) -> str:
        return self.machine.run(f"cat {LOG}")

    def processes_that_logged(self, event: str) -> list[int]:
        return list(map(int, self.machine.run(f"awk '$1 == \"{event}\" {{ print $2 }}' {DRIVER}.log").split()))

    def held_worker(self, other_than: Iterable[int] = ()) -> int:
        known = set(other_than)
        wait_for("a new worker is held", lambda: bool(set(self.processes_that_logged("waiting")) - known), True)
        return self.processes_that_logged("waiting")[-1]

    @contextlib.contextmanager
    def listings_held(self) -> Iterator[int]:
        """Gives the worker, which has seen the cards as they were before, and answers only afterwards."""
        earlier = self.processes_that_logged("waiting")
        self.machine.run(f"touch {DRIVER}.gate")
        yield self.held_worker(other_than=earlier)
        self.machine.run(f"rm {DRIVER}.gate")

    def let_listings_pass(self) -> None:
        """Two whole ones, since some problems open only on the second."""
        enough = len(self.processes_that_logged("load")) + 3
        wait_for("the listings go on", lambda: len(self.processes_that_logged("load")) >= enough, True)

    def open_problems(self) -> list[Entry]:
        return sorted((problem["problem"], subject(problem)) for problem in self.api("problems"))

    def expect_now(self, problems: list[Entry], events: list[Entry]) -> None:
        """`events` are all since the last call, so a problem that was open only for a moment shows too."""
        same("the problems", self.open_problems(), sorted(problems))
        new = self.api("events")[self.events_checked:]
        found = [(" ".join(filter(None, (event["event"], event["problem"]))), subject(event)) for event in new]
        same("the new events", found, events)
        self.events_checked += len(new)

    def expect(self, problems: list[Entry], events: list[Entry]) -> None:
        """Waits for these problems, and sees that they stay the only ones."""
        wait_for("the problems", self.open_problems, sorted(problems))
        self.let_listings_pass()
        self.expect_now(problems, events)


def subject(entry: dict[str, Any]) -> str:
    return str(entry["device_id"] or entry["driver"] or "host")
