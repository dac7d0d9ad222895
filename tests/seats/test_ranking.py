from datetime import UTC, datetime
from pathlib import Path

import pytest

from teamd.seats import guard, limits, ranking, screens
from teamd.seats.ranking import Heard, Seen, Verdict

NOW = 1000.0


def heard(activity, ago):
    return Heard(activity, "", NOW - ago)


def seen(activity, still_for):
    return Seen(activity, "", NOW, NOW - still_for, NOW - still_for)


@pytest.mark.parametrize(
    ("signal", "screen", "before", "expected"),
    [
        pytest.param(
            heard("working", 0.2), seen("idle", 9), "working", "working signal", id="a fresh signal wins"
        ),
        pytest.param(heard("working", 5), seen("idle", 2), "working", "idle screen", id="a silent interrupt"),
        pytest.param(
            heard("working", 5), seen("idle", 0.1), "working", "working signal", id="an unknown spinner"
        ),
        pytest.param(
            heard("working", 5), seen(None, 9), "working", "working signal", id="an unreadable screen"
        ),
        pytest.param(
            heard("working", 0), seen("dialog", 0), "working", "dialog screen", id="a dialog with no hook"
        ),
        pytest.param(
            heard("dialog", 5), seen("working", 0), "dialog", "working screen", id="an approved dialog"
        ),
        pytest.param(
            heard("working", 5), seen("error", 2), "working", "error screen", id="an error with no hook"
        ),
        pytest.param(heard("idle", 5), seen("error", 9), "idle", "idle signal", id="an old error"),
        pytest.param(None, seen("error", 9), "", "idle screen", id="an old error on resuming"),
        pytest.param(
            heard("background", 30), seen("idle", 30), "background", "background signal", id="a subagent"
        ),
        pytest.param(heard("idle", 0.1), seen("working", 0), "working", "idle signal", id="the screen lags"),
    ],
)
def test_sources_are_weighed(signal, screen, before, expected):
    assert " ".join(ranking.weigh(signal, screen, before, seat_idle=120)[:2]) == expected


def test_a_stale_signal_gives_way_to_a_trace_and_then_to_unknown():
    working = Verdict("working", "signal")
    states = [
        ranking.label(working, spoke, traced, True, recent=100)[:2]
        for spoke, traced in ((150, 0), (50, 150), (50, 50))
    ]
    assert states == [("working", "signal"), ("working", "trace"), ("unknown", "none")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("You've hit your limit · resets 3pm (Europe/Paris)", "01-02 14:00"),
        ("Limit reached · resets 9:30am (UTC)", "01-03 09:30"),
        ("Weekly limit · resets Jan 5, 6am (UTC)", "01-05 06:00"),
        ("Usage limit. Try again in 2 days 3 hours and 5 minutes.", "01-04 15:05"),
        ("Please retry in 90s", "01-02 12:01"),
        ("Too many requests", None),
        ("resets 3pm (No/Where)", None),
    ],
)
def test_a_limits_end_is_read_from_its_message(text, expected):
    found = limits.reset_time(text, datetime(2030, 1, 2, 12, tzinfo=UTC).timestamp())
    assert (found and f"{datetime.fromtimestamp(found, UTC):%m-%d %H:%M}") == expected


def objection(command):
    def branch_of(folder):
        return "main" if folder == Path("/owner") else "teamd/r1/item-1"

    return guard.objection(command, Path("/seat"), ("main", "teamd/r1/integration"), branch_of)


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "make && GIT_TRACE=1 /usr/bin/git -c a=b push origin HEAD",
        "bash -lc 'git push'",
        "git switch teamd/r1/integration && git merge x",
        "git checkout -B main HEAD",
        "cd ../owner; git merge teamd/r1/item-1",
        "git -C /owner commit -am x",
        "git branch -f main HEAD",
        "git update-ref refs/heads/main HEAD",
        "git fetch . HEAD:main",
        "gh pr merge 3",
        "timeout 60 git push",
        "git worktree add /tmp/m main",
    ],
)
def test_a_push_or_a_merge_into_a_shared_branch_is_denied_with_the_way_to_go(command):
    assert "teamctl done" in objection(command)


@pytest.mark.parametrize(
    "command",
    [
        "git merge teamd/r1/integration",
        "git merge main && git log main",
        "git checkout main -- file.py",
        "git checkout -b idea main",
        "git commit -m 'git push later'",
        "teamctl done --summary - <<'EOF'\nI did not\ngit push\nEOF",
        "git stash push 'unclosed",
    ],
)
def test_a_seats_own_git_work_is_let_through(command):
    assert objection(command) is None


def test_a_wrong_pattern_of_the_users_is_named_with_its_line_and_the_shipped_ones_stand(tmp_path):
    (tmp_path / "screens").mkdir()
    (tmp_path / "screens/command.yaml").write_text("input: nothing\ndialog: '('\n")
    patterns = screens.patterns_for("command", tmp_path)
    assert "command.yaml, line 2: dialog: not a regular expression" in patterns.complaint
    assert patterns.read("", "> ").state == "idle"
