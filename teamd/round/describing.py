"""What a round's merge is said to be: at the owner's gate, in the pull request, and in the commit."""

from teamd.authority import gates
from teamd.config.team import TEAM_FILE
from teamd.flow import registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import repo
from teamd.store import events
from teamd.work import item_views, items, messages, rounds, tasks, tracker
from teamd.work.items import Item
from teamproto.text import counted, one_line, printable

SHOWN_FILES = 30
SHOWN_ITEMS = 30
SHOWN_DISSENT = 500
TITLE_LENGTH = 200


def _shipped(run: Run) -> list[Item]:
    return [item for item in items.in_round(rounds.of(run)) if item.state == "closed"]


def review_note(run: Run) -> str:
    if not run["reviewed_by"]:
        return "Each change was reviewed on its own."
    one_lab = run.project.team.settings["review_labs"] == 0
    note = " review-labs is 0, so no other lab was required." if one_lab else ""
    return f"Reviewed by {run['reviewed_by']}.{note}"


def merge_message(run: Run) -> tuple[str, str]:
    """A title and a body. The list is indented, so that a forge shows it as it is and acts on none of it."""
    shipped = [item for item in _shipped(run) if item.run["commit"]]
    change = rounds.of(run).parent and shipped
    title = f"Item {shipped[0].number}: {shipped[0].title}" if change else f"Merge round {run.subject}"
    listed = "\n".join(f"    {item.number}. {item.title}" for item in shipped)
    return one_line(title)[:TITLE_LENGTH], printable(f"{listed}\n\n{review_note(run)}")


def _describe_item(item: Item) -> str:
    absent = [
        f" It comes after item {each.number}, which does NOT ship."
        for each in item.after()
        if each.state != "closed"
    ]
    return f"Item {item.label}: by {item.run['seat']}, {tracker.verification(item.run)}.{''.join(absent)}"


@registry.slow("merge.describe")
async def describe(run: Run) -> Outcome:
    project, round = run.project, rounds.of(run)
    git = await repo.open_git(project)
    base, tip = run["base"], run["tip"]
    suite = "; ".join(command.run for command in project.team.full)
    left = [] if round.parent else items.in_states(project, *items.UNFINISHED)[:SHOWN_ITEMS]
    flaky = events.read(project.store, project.id, round.first_event, kinds=["check.flaky"])
    docs = ", ".join(run["docs_files"])
    lines = [
        *(_describe_item(item) for item in _shipped(run)),
        *(f"Came by no item: {one_line(stray)}" for stray in run["strays"]),
        *(
            f"Left out: item {each.label}, which waits for {one_line(item_views.view(each).waits_for or '')}"
            for each in left
        ),
        *(f"Earlier, {one_line(said[:SHOWN_DISSENT])}" for said in tasks.dissent(run)),
        review_note(run),
        f"The suite passed: {suite}" if suite else "No suite was run: checks.full is not set.",
        f"{counted(len(flaky), 'check')} failed and then passed on the same commit: see the report."
        if flaky
        else "",
        docs and f"Changed by the docs step, after the review and the suite: {docs}",
        f"It changes {TEAM_FILE}." if await git.changed(base, tip, [TEAM_FILE]) else "",
        await git.show("diff-tree", "-r", f"--stat=76,50,{SHOWN_FILES}", base, tip),
        f"Read it: git diff {base[:12]} {tip[:12]}",
        run["pull_url"],
    ]
    return Outcome(evidence="\n".join(filter(None, lines)))


@registry.instant("merge.ask")
def _ask(run: Run) -> None:
    round = rounds.of(run)
    shipped = _shipped(run)
    what = f"item {shipped[0].number}: {shipped[0].title}" if round.parent and shipped else ""
    question = f"Merge {round.name} ({what or counted(len(shipped), 'item')}) into {round.trunk_name}?"
    number = gates.ask(run, question, run["evidence"])
    run.assign(evidence="")
    messages.tell(run.project, messages.OWNER, f"Gate {number} waits for you: {question}")
