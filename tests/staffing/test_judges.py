from hypothesis import given, settings
from hypothesis import strategies as st

from teamd.config.team import Seat
from teamd.staffing.judges import Author, pick_reviewers


def seat(name, role, lab, harness="command"):
    return Seat(name, role, harness, lab)


def names(panel):
    return sorted(each.name for each in panel)


def test_one_reviewer_from_a_lab_that_wrote_nothing_is_preferred():
    seats = [seat("ra", "reviewer", "a"), seat("rb", "reviewer", "b"), seat("rc", "reviewer", "c")]
    assert names(pick_reviewers(seats, [Author("x", "a"), Author("y", "b")], 1)) == ["rc"]
    assert names(pick_reviewers(seats[:2], [Author("x", "a"), Author("y", "b")], 1)) == ["ra", "rb"]


def test_a_person_is_asked_only_when_they_are_the_reviewer_or_nobody_else_can():
    joe, bob = seat("joe", "builder", "human", "manual"), seat("bob", "builder", "b")
    assert names(pick_reviewers([joe, bob], [Author("x", "a")], 1)) == ["bob"]
    assert names(pick_reviewers([joe, bob], [Author("bob", "b")], 1)) == ["joe"]


@settings(deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["builder", "reviewer", "lead"]), st.sampled_from("abc"), st.booleans()),
        min_size=1,
        max_size=6,
    ),
    st.integers(0, 2),
)
def test_a_panel_covers_every_author_whenever_one_could(team, labs):
    seats = [seat(f"s{number}", role, lab) for number, (role, lab, _) in enumerate(team)]
    authors = [Author(each.name, each.lab) for each, (*_, wrote) in zip(seats, team, strict=True) if wrote]

    def covers(panel):
        return all(
            len({each.lab for each in panel if each.lab != author.lab}) >= labs
            and any(each.name != author.name for each in panel)
            for author in authors
        )

    panel = pick_reviewers(seats, authors, labs)
    assert covers(panel) if panel is not None else not covers(seats)
