"""Who may judge whose work. A lab is the company behind a model, and none judges its own."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from teamd.config.team import Seat

_ROLE_RANK = {"reviewer": 0, "tester": 1, "lead": 3}
_OTHER_ROLE_RANK = 2


class Author(NamedTuple):
    name: str
    lab: str


def pick_tester(seats: Collection[Seat], builder_lab: str, load: Mapping[str, int]) -> Seat | None:
    testers = [seat for seat in seats if seat.role == "tester" and seat.lab != builder_lab]
    return min(testers, key=lambda seat: load.get(seat.name, 0), default=None)


def _reviews_owed(author: Author, panel: Collection[Seat], labs: int) -> int:
    if labs == 0:
        return 0 if any(seat.name != author.name for seat in panel) else 1
    return max(0, labs - len({seat.lab for seat in panel} - {author.lab}))


def uncovered(authors: Collection[Author], panel: Collection[Seat], labs: int) -> list[Author]:
    """The authors whose commits `panel` is not enough for."""
    return [author for author in authors if _reviews_owed(author, panel, labs)]


def pick_reviewers(
    seats: Sequence[Seat], authors: Collection[Author], labs: int, avoid: Collection[str] = ()
) -> list[Seat] | None:
    """A small panel that covers every author, from the most fitting seats that can. None if none can."""
    willing = [seat for seat in seats if seat.name not in avoid]
    for candidates in (
        [seat for seat in willing if seat.role == "reviewer"],
        [seat for seat in willing if not seat.manual],
        [seat for seat in seats if seat.role == "reviewer"],
        list(seats),
    ):
        if candidates and not uncovered(authors, candidates, labs):
            return _cover(candidates, authors, labs)
    return None


def _cover(candidates: list[Seat], authors: Collection[Author], labs: int) -> list[Seat]:
    panel: list[Seat] = []
    authors_labs = {author.lab for author in authors}

    def fit(seat: Seat) -> tuple[int, bool, bool, int]:
        owed = sum(_reviews_owed(author, [*panel, seat], labs) for author in authors)
        return owed, seat.manual, seat.lab in authors_labs, _ROLE_RANK.get(seat.role, _OTHER_ROLE_RANK)

    while not panel or uncovered(authors, panel, labs):
        panel.append(min((seat for seat in candidates if seat not in panel), key=fit))
    return panel
