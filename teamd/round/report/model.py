"""What a report holds. This is its JSON, and what is stored of an ended round. Times are in seconds."""

from msgspec import Struct

from teamproto.replies import Spend, Step, Usage


class Timing(Struct):
    seconds: float
    budget: float

    @property
    def over(self) -> bool:
        return self.seconds > self.budget


class Close(Struct):
    """How a round, or one change of it, was shipped."""

    round: str
    state: str
    summary: str
    branch: str
    review: str
    pull_url: str
    steps: list[Step]
    push_gate: Timing
    """The suite and the push together."""
    items: list[str]
    changes: list["Close"]


class LightCheck(Timing):
    at: float
    items: list[str]
    passed: bool


class EndedItem(Struct):
    id: str
    title: str
    by: str
    verification: str
    summary: str


class OpenItem(Struct):
    id: str
    title: str
    state: str
    waits_for: str
    next_owner: str


class Span(Struct):
    start: float
    end: float
    activity: str
    """A kind of task, `offered`, or what kept the seat from working."""
    item: str | None


class Seat(Struct):
    name: str
    role: str
    lab: str
    working: float
    paused: float
    idle: float
    """While a round was open and the seat, though able, had no task or had yet to take up its offer."""
    acks: list[float]
    """From each offer to its acknowledgement."""
    spans: list[Span]


class Note(Struct):
    at: float
    topic: str
    event: str
    seat: str | None
    item: str | None
    text: str
    detail: str


class Report(Struct):
    project: str
    round: str | None
    day: str | None
    summary: str
    since: float
    until: float
    periods: list[tuple[float, float]]
    """When a round was open."""
    rounds: list[Close]
    closed: list[EndedItem]
    cancelled: list[EndedItem]
    open: list[OpenItem]
    seats: list[Seat]
    light_checks: list[LightCheck]
    notes: list[Note]
    usage: Usage

    @property
    def name(self) -> str:
        return f"day-{self.day}" if self.day else f"round-{self.round}"

    @property
    def total_spend(self) -> Spend:
        spends = self.usage.seats.values()
        costs = [each.cost for each in spends if each.cost is not None]
        tokens = sum(each.input_tokens for each in spends), sum(each.output_tokens for each in spends)
        return Spend(*tokens, sum(costs) if costs else None)

    def noted(self, topic: str) -> list[Note]:
        return [note for note in self.notes if note.topic == topic]
