"""Reading logs and hook payloads, with no CLI. The events are cut down from ones that the CLIs printed."""

import json

import pytest

from teamd.seats.harnesses import HARNESSES
from teamd.seats.harnesses.base import Result
from teamd.seats.harnesses.output import MAX_ERROR_CHARACTERS, MAX_LINE_BYTES

CLAUDE = HARNESSES["claude"]

# How each CLI starts conversation `c1`, ends a turn well, and ends it with the error "Slow down".
EVENTS = {
    "claude": (
        {"type": "system", "subtype": "init", "session_id": "c1"},
        {"type": "result", "subtype": "success", "is_error": False, "result": "Done."},
        {"type": "result", "subtype": "success", "is_error": True, "result": "Slow down"},
    ),
    "codex": (
        {"type": "thread.started", "thread_id": "c1"},
        {"type": "turn.completed"},
        {"type": "turn.failed", "error": {"message": '{"error": {"message": "Slow down"}}'}},
    ),
    "gemini": (
        {"type": "init", "session_id": "c1"},
        {"type": "result", "status": "success"},
        {"type": "result", "status": "error", "error": {"message": "Slow down"}},
    ),
    "opencode": (
        {"type": "step_start", "sessionID": "c1"},
        {"type": "step_finish", "sessionID": "c1"},
        {"type": "error", "sessionID": "c1", "error": {"name": "APIError", "data": {"message": "Slow down"}}},
    ),
}
MALFORMED = [
    b"\xff\xfe\x00",
    b"[1]",
    b"null",
    b'{"type": [], "error": 1}',
    b'{"a":' * 100_000,
    b'{"type": "res',
]

each_cli = pytest.mark.parametrize("cli", EVENTS)


@pytest.fixture
def read(tmp_path):
    def read(cli, *lines):
        log = tmp_path / "turn.log"
        log.write_bytes(b"\n".join(x if isinstance(x, bytes) else json.dumps(x).encode() for x in lines))
        return HARNESSES[cli].read_result(log)

    return read


@each_cli
def test_result_is_found_among_noise(cli, read):
    start, success, failure = EVENTS[cli]
    assert read(cli, b"A warning", start, *MALFORMED, success, b"Goodbye") == Result("c1")
    assert read(cli, b"A warning", start, *MALFORMED, failure, b"Goodbye") == Result("c1", "Slow down")


@each_cli
def test_error_that_the_turn_got_over_is_not_reported(cli, read):
    start, success, failure = EVENTS[cli]
    assert read(cli, start, failure, success) == Result("c1")


@each_cli
def test_log_that_is_cut_short_keeps_its_conversation(cli, read):
    start, _, failure = EVENTS[cli]
    assert read(cli, start, json.dumps(failure).encode()[:-5]) == Result("c1")


@each_cli
def test_no_part_of_an_overlong_line_is_read_as_an_event(cli, read):
    start, _, failure = EVENTS[cli]
    overlong = b"x" * MAX_LINE_BYTES + json.dumps(failure).encode()
    assert read(cli, overlong, start, overlong) == Result("c1")


@each_cli
def test_cli_that_never_started_is_quoted(cli, read):
    assert read(cli, b"\x1b[91mError: \x1b[0mNo login.", b"", b"Log in.") == Result(
        None,
        "Error: No login. Log in.",
    )
    assert len(read(cli, b"x" * 100_000).error) == MAX_ERROR_CHARACTERS


@each_cli
def test_empty_or_missing_log_says_nothing(cli, read, tmp_path):
    assert read(cli) == HARNESSES[cli].read_result(tmp_path / "missing") == Result()


@each_cli
def test_id_that_looks_like_an_option_is_not_kept(cli, read):
    assert read(cli, json.dumps(EVENTS[cli][0]).replace("c1", "--last").encode()).conversation is None


def test_claudes_failed_resume_leaves_nothing_to_resume(read):
    failure = {"type": "result", "is_error": True, "session_id": "c1", "errors": ["No conversation found"]}
    assert read("claude", failure) == Result(None, "No conversation found")


def test_malformed_or_huge_payload_says_nothing():
    huge = json.dumps({"hook_event_name": "Stop", "padding": "x" * MAX_LINE_BYTES}).encode()
    for payload in [b"", *MALFORMED, b'{"hook_event_name": ["Stop"]}', huge]:
        assert CLAUDE.read_signal(payload) is None
