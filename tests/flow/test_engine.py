"""The engine, on a graph that has nothing to do with code, and the shipped graphs."""

from contextlib import closing

import pytest
import trio
import trio.testing

from teamd.config.projects import Projects
from teamd.config.repository import Checkout
from teamd.flow import engine, graph, guards, reconciler, registry, runs
from teamd.flow.engine import Actor
from teamd.server import wiring
from teamd.store import events, timers
from teamd.store.database import Store
from teamproto.errors import Refusal
from tests.store.test_store import FakeClock

ORDER = """
workflow: order
start: draft
vars: {price: int, reminders: int, receipt: string}
states:
  draft:
    exits:
      - {on: buy, by: owner, when: price <= 100, to: paying}
      - {on: quote}
      - {on: oops, when: price / 0 > 1, to: paying}
      - {after: "60", when: reminders < 2, set: {reminders: reminders + 1}, to: draft}
  paying:
    enter: {effect: pay, currency: EUR}
    exits:
      - {on: done, to: paid}
      - {on: cancel, to: draft}
  paid:
"""
OWNER = Actor("owner", frozenset({"owner"}))


@pytest.fixture
async def order(tmp_path, monkeypatch):
    parsed = graph.parse_graph(ORDER.encode(), "order.yaml")
    monkeypatch.setattr(runs, "load_graph", lambda name: parsed)
    with closing(Store(tmp_path / "teamd.db", FakeClock())) as store:
        projects = Projects(store, tmp_path, settle=lambda project: None)
        project = await projects.open(Checkout(tmp_path, tmp_path))
        run = await store.write(lambda: runs.create(project, parsed, 1, {}))
        await store.write(lambda: engine.begin(run))
        yield Order(projects, project, run.id)


class Order:
    def __init__(self, projects, project, id):
        self.projects, self.project, self.id = projects, project, id

    @property
    def run(self):
        return runs.load(self.project, self.id)

    async def fire(self, *args, **data):
        await self.project.store.write(lambda: engine.fire(self.run, *args, **data))

    async def refusal(self, *args):
        with pytest.raises(Refusal) as refusal:
            await self.fire(*args)
        return refusal.value.problem


async def test_a_move_needs_its_transition_its_role_and_its_guard(order):
    await order.fire("quote", price=500)
    said = [(await order.refusal(*args)).details for args in (["done"], ["buy"], ["buy", OWNER])]

    assert [(each["state"], each["transition"], each["guard"]) for each in said] == [
        ("draft", "done", None),
        ("draft", "buy", "by owner"),
        ("draft", "buy", "price <= 100"),
    ]


async def test_a_guard_that_fails_is_an_error_and_never_false(order):
    assert (await order.refusal("oops")).code == "broken-guard"


async def test_an_effects_intent_is_stored_first_and_its_outcome_moves_the_run(order, monkeypatch, nursery):
    async def pay(run, currency):
        return registry.Outcome(receipt=f"{run['price']} {currency}")

    monkeypatch.setitem(registry.SLOW, "pay", pay)
    await order.fire("buy", OWNER, price=5)
    assert order.project.store.rows("SELECT name, state FROM effects") == [("pay", "pending")]

    nursery.start_soon(reconciler.serve, order.projects)
    await trio.testing.wait_all_tasks_blocked()
    assert (order.run.state, order.run["receipt"]) == ("paid", "5 EUR")
    assert [event.kind for event in events.read(order.project.store, 1, 0)] == ["order.paying", "order.paid"]


async def test_leaving_a_state_stops_its_effect(order, monkeypatch, nursery):
    stopped = trio.Event()

    async def pay(run, currency):
        try:
            await trio.sleep_forever()
        finally:
            stopped.set()

    monkeypatch.setitem(registry.SLOW, "pay", pay)
    nursery.start_soon(reconciler.serve, order.projects)
    await order.fire("buy", OWNER)
    await trio.testing.wait_all_tasks_blocked()
    assert not stopped.is_set()

    await order.fire("cancel")
    await trio.testing.wait_all_tasks_blocked()
    assert stopped.is_set()


async def test_a_timed_exit_is_taken_while_its_guard_holds(order, nursery, autojump_clock):
    nursery.start_soon(
        timers.serve, order.project.store, lambda timer: wiring.fire_timer(order.projects, timer)
    )
    await trio.sleep(61)
    assert order.run["reminders"] == 1
    await trio.sleep(600)
    assert order.run["reminders"] == 2


def test_a_faulty_graph_is_refused_with_its_line():
    with pytest.raises(Refusal, match=r"line 15: .* unknown value 'payd'. Did you mean 'paid'\?"):
        graph.parse_graph(ORDER.replace("to: paid", "to: payd").encode(), "order.yaml")


@pytest.mark.parametrize("name", ["item", "round"])
def test_a_shipped_graph_names_only_what_exists_and_reaches_every_state(name):
    shipped = graph.load_graph(name)
    exits = [exit for state in shipped.states.values() for exit in state.exits]
    uses = [use for state in shipped.states.values() for use in state.enter + state.leave]
    expressions = [each for exit in exits for each in (exit.when, exit.after, *exit.set.values()) if each]

    assert {use.effect for use in uses} <= {*registry.INSTANT, *registry.SLOW}
    assert {use.effect for exit in exits for use in exit.do} <= set(registry.INSTANT)
    read = {name for expression in expressions for name in guards.compile_expression(expression).variables()}
    assert read <= {*shipped.vars, *registry.FACTS, "event", "actor"}
    assert {shipped.start} | {exit.to for exit in exits if exit.to} == set(shipped.states)
