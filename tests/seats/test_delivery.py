"""Delivery by typing, to a scripted program in real tmux."""

import os
from contextlib import contextmanager

import psutil

from tests.support import TEAMCTL, eventually, is_running


def taken(shop):
    return [line.split(": ", 1)[-1] for line in shop.read_when_written("taken").splitlines()]


def starts(shop):
    return shop.read_when_written("starts").split()


@contextmanager
def attached(ann):
    """`teamctl attach`, on a terminal of its own. Yields its keyboard."""
    client, keyboard = ann.shop.open_terminal("attach", "ann", watched=False)
    eventually(lambda: ann.tmux("list-clients"))
    yield keyboard
    os.write(keyboard, b"\x02d")
    assert client.wait() == 0
    os.close(keyboard)


def test_no_key_reaches_a_dialog_and_the_message_waits(shop, ann):
    ann.send("dialog")
    assert ann.await_state("blocked")["detail"] == "Allow it?"
    waiting = ann.send("Afterwards")
    shop.kill_daemon()
    ann.await_state("blocked")
    assert ann.receipt(waiting) == "waiting"

    ann.press("n")
    ann.await_receipt(waiting, "delivered")
    assert shop.read_when_written("dialog-keys") == "b'n'"
    assert taken(shop) == ["Hello", "dialog", "Afterwards"]
    assert starts(shop) == ["ann"]


def test_a_dialog_that_nobody_answers_is_denied_and_reported(shop, ann):
    team = shop.root / ".teamd/team.yaml"
    team.write_text(team.read_text().replace('"1h"', '"1s"'))
    shop.as_owner("agree")
    ann.send("dialog")

    assert shop.read_when_written("dialog-keys") == r"b'\x1b'"
    assert "Nobody answered ann's dialog (Allow it?)" in shop.inbox()
    ann.await_state("idle")


def test_a_draft_stays_intact_and_unsent_and_a_placeholder_is_no_draft(shop, ann):
    assert "Type here" in ann.screen()
    ann.press("half a sentence")
    waiting = ann.send("Second")
    assert ann.await_state("held")["source"] == "person"
    ann.press(" more")
    assert ann.screen().endswith("> half a sentence more")

    ann.press("C-u")
    ann.await_receipt(waiting, "delivered")
    assert taken(shop) == ["Hello", "Second"]


def test_a_person_who_has_typed_has_the_seat_until_they_leave(shop, ann):
    with attached(ann) as keyboard:
        ann.await_receipt(ann.send("Watched"), "delivered")
        ann.await_state("idle")
        os.write(keyboard, b"mine")
        ann.await_state("held")
        os.write(keyboard, b"\r")
        eventually(lambda: "mine" in taken(shop))
        waiting = ann.send("Later")
        shop.ok("seat", "hold", "bob")
        shop.ok("round", "start")
        assert (ann.receipt(waiting), shop.item(1)["state"]) == ("waiting", "open")
    ann.await_receipt(waiting, "delivered")


def test_a_swallowed_enter_shows_as_unconfirmed_and_two_messages_never_join(shop, ann):
    shop.mark("swallow")
    first = ann.send("First")
    ann.eventually(lambda: "First" in ann.screen())
    second = ann.send("Second")
    assert (ann.receipt(first), ann.receipt(second)) == ("unconfirmed", "waiting")

    (shop.scratch / "swallow").unlink()
    ann.await_receipt(second, "delivered")
    assert taken(shop) == ["Hello", "First", "Second"]


def test_a_message_arrives_while_the_pane_is_scrolled_back(shop, ann):
    ann.tmux("copy-mode", "-t", "=ann:")
    ann.await_receipt(ann.send("Scrolled"), "delivered")
    assert ann.tmux("display", "-p", "-t", "=ann:", "#{pane_in_mode}") == "1"


def test_nothing_is_typed_once_the_program_has_exited_and_it_starts_again(shop, ann):
    ann.press("quit", "Enter")
    assert "exited with 3" in ann.await_state("unreachable")["detail"]
    ann.tmux("respawn-pane", "-k", "-t", "=ann:", f"printf '> '; cat > {shop.scratch}/shell")

    ann.await_receipt(ann.send("Again"), "delivered")
    assert starts(shop) == ["ann", "ann"]
    assert (shop.scratch / "shell").read_text() == ""


def test_text_that_is_not_one_plain_line_is_never_typed(shop, ann):
    id = ann.send("!rm -rf @x\n\x1b[201~\r")
    ann.eventually(lambda: shop.events("message.failed"))

    assert taken(shop)[1:] == ["teamctl next"] * 3
    assert ann.receipt(id) == "unconfirmed"
    assert "may not have reached ann" in shop.inbox()


def test_an_unfamiliar_spinner_is_not_taken_for_the_end_of_a_turn(shop, ann):
    ann.send("spin")
    first = ann.eventually(lambda: "~ " in ann.screen() and float(ann.screen().split("~ ")[1].split()[0]))
    ann.eventually(lambda: float(ann.screen().split("~ ")[1].split()[0]) > first + 2.5)
    assert ann.show()["state"] == "working"
    shop.mark("stop")
    ann.await_state("idle")


def test_a_usage_limit_holds_the_whole_account_until_it_resets(shop, ann):
    ann.send("limit")
    assert ann.await_state("held")["source"] == "limit"
    shop.ok("send", "bob", "For bob")

    eventually(lambda: "For bob" in taken(shop))
    order = [
        (event["kind"], event["seat"])
        for event in shop.events("seat.limited", "seat.resumed", "session.started")
    ]
    assert order[1:] == [
        ("seat.limited", "ann"),
        ("seat.resumed", "ann"),
        ("seat.resumed", "bob"),
        ("session.started", "bob"),
    ]
    assert not [event for event in shop.events("session.ended") if "fault" in event["data"]]


def test_a_window_in_the_teams_tmux_is_no_operator_and_halt_ends_it_all(shop, ann):
    command = (
        f"cd {shop.root}; TEAMD_HOME={shop.home} {' '.join(TEAMCTL)} halt; echo $? > {shop.scratch}/code"
    )
    ann.tmux("new-window", "-d", command)
    assert shop.read_when_written("code") == "1"

    server = psutil.Process(int(ann.tmux("display", "-p", "#{pid}")))
    pids = [server.pid, *(each.pid for each in server.children(recursive=True))]
    shop.ok("halt")
    eventually(lambda: not any(map(is_running, pids)))
    shop.ok("resume")
    ann.await_receipt(ann.send("Back"), "delivered")


def test_a_seat_that_leaves_tmux_has_stopped_there_before_it_starts_elsewhere(shop, ann):
    program = psutil.Process(int(ann.tmux("display", "-p", "-t", "=ann:", "#{pane_pid}"))).children()[0]
    shop.team(f"on_build() {{ kill -0 {program.pid} && mark twin; build_item; }}")
    shop.build(0)
    assert not (shop.scratch / "twin").exists() and shop.turns() == ["ann build 1"]
