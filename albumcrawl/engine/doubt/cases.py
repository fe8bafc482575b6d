"""What the judge keeps: pages in doubt, by lane, and what it has learned of each host."""

import time
from dataclasses import dataclass, field

from albumcrawl.engine.doubt.controls import Controls, Form
from albumcrawl.engine.storage.records import Result
from albumcrawl.engine.visit import Visit


@dataclass(eq=False, slots=True)
class Held:
    visit: Visit
    lacks: set[str]
    form: Form
    #: Only a page leased after this one is news from afterwards.
    last_lease_id: int
    #: The write that it would take a second answer to allow.
    withheld: Result | None = None
    since: float = field(default_factory=time.monotonic)
    sign: str = field(init=False)

    def __post_init__(self) -> None:
        self.sign = min(self.lacks)


@dataclass(slots=True)
class Host:
    controls: Controls = field(default_factory=Controls)
    #: Streaks that have grown, by sign and status.
    streaks: dict[tuple[str, int | None], int] = field(default_factory=dict)
    #: Pages that worked on a retry.
    recoveries: int = 0
    layout_tries: int = 0
    #: What it answers for a path that it does not have.
    miss_status: int | None = None


@dataclass(eq=False, slots=True)
class Case:
    """What is in doubt on one lane."""

    host: str
    proxy: str
    held: list[Held] = field(default_factory=list)
    #: Pages that met a fault since the last good one. They went back to be retried.
    faults: list[Visit] = field(default_factory=list)
    is_being_checked: bool = False

    @property
    def visits(self) -> list[Visit]:
        return [*self.faults, *(held.visit for held in self.held)]
