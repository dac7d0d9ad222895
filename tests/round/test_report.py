"""Round and daily reports. Where time matters it is a mock clock's; the engine and the store are real."""

import json
import time
from contextlib import closing
from datetime import date, datetime
from html.parser import HTMLParser

import pytest
import trio

from teamd.config.repository import Checkout
from teamd.flow import engine, registry
from teamd.round import control, start
from teamd.round.report import daily, days, formats, gather, outline
from teamd.seats import usage
from teamd.seats.harnesses.base import Usage
from teamd.server import wiring
from teamd.store import timers
from teamd.work import dispatch, items, messages, reports, rounds, tasks
from teamproto.errors import Refusal
from tests.store.test_store import FakeClock
from tests.support import manual

MINUTE, HOUR = 60, 3600
NEW_YORK = "EST5EDT,M3.2.0,M11.1.0"
MARKUP = "<script>alert(1)</script> | [a](b) *c* \x1b[31m"


class Office:
    """Manual seats, driven directly. No slow effect is carried out."""

    def __init__(self, project):
        self.project = project
        self.write = project.store.write

    async def agree(self, lead=False, **settings):
        seats = {"ann": manual(), "bob": manual(), "rae": manual("reviewer")}
        team = {"seats": seats | ({"lee": manual("lead")} if lead else {}), "settings": settings}
        source = json.dumps(team).encode()
        await self.write(lambda: control.agree(self.project, self.project.root, source, "test"))

    async def begin(self, at="2027-03-01 09:00", lead=False, **settings):
        self.project.store.clock.slept = datetime.fromisoformat(at).timestamp() - trio.current_time()
        await self.agree(lead, **settings)
        await self.add()
        ground = start.Ground(0, "", "")
        await self.write(
            lambda: engine.fire(start.start(self.project, ground, False, None, "test").run, "done")
        )

    async def effect(self, name, /, **args):
        await self.write(lambda: registry.INSTANT[name](rounds.get(self.project).run, **args))

    async def add(self, title="An item", by="operator"):
        await self.write(lambda: items.add(self.project, title, "", 2, "builder", by))

    async def emit(self, kind, **data):
        await self.write(lambda: self.project.emit(kind, **data))

    async def take(self, name, after=0, eta=600):
        seat = self.project.team.seats[name]
        await self.write(lambda: dispatch.pull(self.project, seat))
        await trio.sleep(after)
        await self.write(lambda: reports.ack(self.project, seat, None, eta))

    async def finish(self, name, summary=""):
        task = tasks.current(self.project, name)
        await self.write(lambda: reports.done(task, self.project.team.seats[name], "", summary))
        await self.write(lambda: engine.attempt(task.load_run(), "done"))

    async def block(self, name):
        seat = self.project.team.seats[name]
        await self.write(lambda: reports.block(tasks.current(self.project, name), seat, "no key"))

    def report(self):
        return gather.of_round(rounds.get(self.project))

    def day(self, day):
        return gather.of_day(self.project, date.fromisoformat(day))

    def lines(self, topic):
        return [note.text for note in self.report().noted(topic)]

    def dailies(self):
        """When each was sent, and for which day."""
        return [
            (f"{datetime.fromtimestamp(each.at + 0.5):%m-%d %H:%M}", each.text.split()[-1])
            for each in messages.outstanding(self.project, None)
            if "--day" in each.text and each.recipient == "owner"
        ]


@pytest.fixture
def new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", NEW_YORK)
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
async def office(tmp_path, nursery, new_york):
    projects = wiring.open_projects(tmp_path, FakeClock())

    def fire(timer):
        if timer.kind in ("exit", daily.TIMER):  # Liveness would fill the days that must stay empty.
            wiring.fire_timer(projects, timer)

    with closing(projects.store):
        nursery.start_soon(timers.serve, projects.store, fire)
        yield Office(await projects.open(Checkout(tmp_path, tmp_path)))
        nursery.cancel_scope.cancel()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_an_ended_round_is_saved_in_four_formats_told_once_and_stays_as_it_was(shop):
    shop.team()
    shop.build()
    shop.ship()
    report = shop.ok("report")
    ann, rae = report["data"]["seats"]
    assert "Item 1 (by ann; untested" in report["text"] and "within its budget of 1m00s" in report["text"]
    assert [span["activity"] for span in ann["spans"] + rae["spans"]] == ["offered", "build", "review"]
    assert shop.inbox().count("Read: teamctl report 1") == 1

    shop.add("Later")
    assert shop.ok("report", "1") == report
    (folder,) = shop.home.glob("projects/*/reports")
    assert json.loads(shop.read_when_written(folder / "round-1.json")) == report["data"]
    for format, suffix in (("text", "txt"), ("markdown", "md"), ("html", "html")):
        assert shop.run("report", "--format", format).stdout == (folder / f"round-1.{suffix}").read_text()

    day = date.fromtimestamp(ann["spans"][-1]["end"]).isoformat()
    assert shop.ok("report", "--day", day)["data"]["rounds"] == report["data"]["rounds"]
    assert shop.run("report", "1", "--day", "today").returncode == 2


def test_a_day_is_reported_before_any_team_is_agreed(shop):
    shop.add("Early")
    assert (
        "Early; waits for a round to start" in shop.ok("report", "--day", "today", "--format", "html")["text"]
    )


async def test_a_seats_time_is_split_into_working_idle_and_paused(office, autojump_clock):
    await office.begin()
    await office.take("ann", after=30, eta=5)
    await trio.sleep(6 * MINUTE)
    await office.emit("seat.limited", seat="ann", seconds=2 * MINUTE)
    await trio.sleep(2 * MINUTE)
    await office.emit("seat.resumed", seat="ann")
    await office.finish("ann")
    await trio.sleep(90)

    ann, bob, _ = office.report().seats
    assert (ann.working, ann.paused, ann.idle, ann.acks) == (360, 120, 120, [30])
    assert (bob.working, bob.idle, bob.spans) == (0, 600, [])
    assert office.lines("missed-etas") == ["ann missed its ETA of 5 min for item 1"]


async def test_a_block_an_expired_offer_and_a_halt_are_not_work(office, autojump_clock):
    await office.begin()
    await office.write(lambda: dispatch.pull(office.project, office.project.team.seats["bob"]))
    await trio.sleep(5 * MINUTE)
    await office.take("ann")
    await trio.sleep(MINUTE)
    await office.block("ann")
    await trio.sleep(MINUTE)
    await office.write(lambda: control.halt(office.project, "operator"))
    await trio.sleep(MINUTE)

    ann, bob, _ = office.report().seats
    assert (ann.working, ann.paused, bob.working, bob.acks) == (60, 60, 0, [])
    assert [(span.activity, round(span.end - span.start)) for span in bob.spans] == [
        ("offered", 240),
        ("halted", 60),
    ]


@pytest.mark.parametrize(("lead", "decides"), [(True, "lee"), (False, "owner")])
async def test_each_open_item_names_its_next_owner(office, autojump_clock, lead, decides):
    await office.begin(lead=lead)
    await office.add()
    await office.add()
    await office.take("ann")
    await office.take("bob")
    await office.block("bob")
    assert [item.next_owner for item in office.report().open] == ["ann", decides, "any builder"]


@pytest.mark.parametrize("lead", [True, False])
async def test_only_the_operator_going_round_a_lead_is_out_of_chain(office, autojump_clock, lead):
    await office.begin(lead=lead)
    await office.add(by="lee")
    for sender, to in (("operator", "ann"), ("operator", "lee"), ("ann", "bob"), ("operator", "owner")):
        await office.write(lambda sender=sender, to=to: messages.send(office.project, sender, to, "Hello"))
    assert office.lines("out-of-chain") == lead * [
        "the operator added item 1 (An item), going round lee",
        "the operator sent message 1 straight to ann, going round lee",
    ]


async def test_checks_and_the_push_gate_are_held_against_their_budgets(office, autojump_clock):
    await office.begin(**{"light-check-budget": "10s", "push-gate-budget": "1m"})
    await office.emit("check.light", items=[1], seconds=4, passed=True)
    await office.emit("check.light", items=[2, 3], seconds=12, passed=False)
    for step in ("suite", "docs", "push"):
        await office.effect("step.begin", name=step)
        await trio.sleep(40)
        await office.effect("step.done")

    text = " ".join(formats.text(office.report()).split())
    assert "2 checks, 1 red; median 8.0s, slowest 12.0s; 1 over the budget of 10.0s." in text
    assert "12.0s item 2, 3" in text
    assert "suite + push 1m20s over its budget of 1m00s" in text


@pytest.mark.parametrize(
    ("kind", "data", "topic", "line"),
    [
        (
            "install.rollback",
            {"built": "1", "running": "2", "reason": "a leak"},
            "installs",
            "2 to 1: a leak",
        ),
        ("install.refused", {"built": "1", "running": "2"}, "installs", "install 1 over the newer 2"),
        ("check.flaky", {"command": "make", "commit": "a" * 40}, "flaky", "then passed on aaaaaaaaaa"),
        ("hourly.failed", {"line": "2 of 9 failed"}, "hourly", "failed: 2 of 9 failed"),
        ("hourly.skipped", {}, "hourly", "skipped: unknown"),
        ("items.overlap", {"items": [1, 2], "files": ["a", "b"]}, "other", "1, 2 would conflict in a, b"),
        ("request.refused", {"seat": "ann", "op": "done", "code": "x"}, "refusals", "by ann was refused: x"),
        ("task.verdict", {"seat": "rae", "verdict": "block", "reason": "{x}"}, "dissent", "the round: {x}"),
    ],
)
async def test_event_is_noted_under_its_topic(office, autojump_clock, kind, data, topic, line):
    await office.begin()
    await office.emit(kind, **data)
    (found,) = office.lines(topic)
    assert found.endswith(line) and found in formats.text(office.report())


async def test_a_flood_of_refusals_is_cut_short_except_in_the_data(office, autojump_clock):
    await office.begin()
    for _ in range(outline.MAX_NOTES + 5):
        await office.emit("request.refused", seat="ann", op="done", code="no-task")
    assert len(office.lines("refusals")) == outline.MAX_NOTES + 5
    assert formats.text(office.report()).count("no-task") == outline.MAX_NOTES


async def test_what_people_wrote_stays_text_in_every_format(office, autojump_clock):
    await office.begin()
    await office.add(MARKUP)
    await office.take("ann")
    await office.finish("ann", f"Done.\n# Forged\n{MARKUP}")
    await office.write(lambda: rounds.get(office.project).run.assign(pull_url="javascript:alert(1)"))
    await trio.sleep(1)
    text, markdown, html = (
        formats.FORMATS[name].render(office.report()) for name in ("text", "markdown", "html")
    )

    assert "\x1b" not in text + markdown + html and "\n# Forged" not in text + markdown
    assert markdown.count(r"\<script\>alert(1)\</script\> \| \[a\](b) \*c\*") == 2
    page = Page(html)
    assert page.text.count("<script>alert(1)</script>") == 2
    assert not page.tags & {"script", "link", "img", "a"}
    assert ("class", "lane") in page.attributes


async def test_a_change_is_listed_in_its_parents_report_and_files_none_of_its_own(office, autojump_clock):
    await office.begin(**{"development-mode": "pr-per-change"})
    await office.take("ann")
    (change,) = rounds.children(rounds.get(office.project))
    await office.write(lambda: change.run.assign(pull_url="https://forge.example/pulls/7"))
    await office.write(lambda: registry.INSTANT["report.file"](change.run))

    report = gather.of_round(change)
    (listed,) = report.rounds[0].changes
    assert (report.round, listed.items) == ("1", ["1"])
    assert ("href", listed.pull_url) in Page(formats.FORMATS["html"].render(report)).attributes
    assert messages.unread(office.project, "owner") == 0


async def test_a_day_holds_its_own_share_of_a_round_that_runs_past_midnight(office, autojump_clock):
    await office.begin("2027-03-01 23:00")
    await office.take("ann")
    await office.write(lambda: usage.record(office.project, "ann", 1, "first", Usage(1000, 10, 0.5)))
    await trio.sleep(3 * HOUR)
    await office.write(lambda: usage.record(office.project, "ann", 1, "second", Usage(2000, 20, 1.0)))
    await office.finish("ann")
    await trio.sleep(HOUR)

    first, second = office.day("2027-03-01"), office.day("2027-03-02")
    assert (first.closed, first.seats[0].working, first.seats[0].idle) == ([], HOUR, 0)
    assert (second.closed[0].by, second.seats[0].working, second.seats[0].idle) == ("ann", 2 * HOUR, HOUR)
    assert [day.total_spend.cost for day in (first, second)] == [0.5, 1.0]
    assert "ann 3,000 30 $1.50" in " ".join(formats.text(office.report()).split())
    assert office.day("2027-02-28").summary == "Nothing happened on 2027-02-28."


@pytest.mark.parametrize(
    ("start_at", "time_of_day", "sent"),
    [
        ("2027-03-13 09:00", "18:00", ["03-13 18:00", "03-14 18:00", "03-15 18:00"]),
        ("2027-03-13 00:10", "2:30", ["03-13 02:30", "03-14 03:30", "03-15 02:30"]),
        ("2027-11-06 00:10", "1:30", ["11-06 01:30", "11-07 01:30", "11-08 01:30"]),
    ],
)
async def test_one_report_is_sent_each_day_across_a_change_of_the_clocks(
    office, autojump_clock, start_at, time_of_day, sent
):
    await office.begin(start_at, **{"daily-report": time_of_day})
    for _ in range(60):
        await office.add()
        await office.effect("report.daily")
        await trio.sleep(HOUR)
    assert office.dailies() == [(at, f"2027-{at[:5]}") for at in sent]


async def test_a_day_slept_through_is_sent_late_and_empty_days_never(office, autojump_clock):
    await office.begin()
    office.project.store.clock.slept += 48 * HOUR
    office.project.store.timers_changed.ring()
    await trio.sleep(72 * HOUR)
    assert office.dailies() == [("03-03 09:00", "2027-03-01")]

    await registry.SLOW["report.save"](office.project, day="2027-03-01")
    saved = {path.name for path in (office.project.folder / "reports").iterdir()}
    assert saved == {f"day-2027-03-01.{suffix}" for suffix in ("txt", "md", "html", "json")}


@pytest.mark.parametrize(("setting", "sent"), [("off", []), ("20:00", [("03-01 20:00", "2027-03-01")])])
async def test_a_changed_setting_holds_for_the_timer_already_armed(office, autojump_clock, setting, sent):
    await office.begin()
    await office.agree(**{"daily-report": setting})
    await trio.sleep(24 * HOUR)
    assert office.dailies() == sent


def test_yesterday_is_a_date_even_after_a_short_day(new_york):
    assert days.parse("Yesterday", datetime(2027, 3, 15, 0, 30).timestamp()) == date(2027, 3, 14)


@pytest.mark.parametrize("day", ["", "monday", "2027-02-30", "2027-03-02", "0001-01-01", "20270301"])
def test_what_is_not_a_past_day_is_refused(day):
    with pytest.raises(Refusal, match="is not today or an earlier day"):
        days.parse(day, datetime(2027, 3, 1, 12).timestamp())
