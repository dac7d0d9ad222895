"""Gates: questions for the owner. A run waits at one, and the answer is its next event."""

from teamd.config.projects import Project, parse_number
from teamd.flow import engine, registry, runs
from teamd.flow.engine import Actor
from teamd.flow.runs import Run
from teamproto.errors import Refusal
from teamproto.replies import Gate

ONE_WAY = "one-way"


def ask(run: Run, question: str, evidence: str) -> int:
    project = run.project
    number = project.next_number("gates")
    project.store.run(
        """INSERT INTO gates (project, number, run, class, state, question, evidence)
           VALUES (?, ?, ?, ?, 'open', ?, ?)""",
        *(project.id, number, run.id, ONE_WAY, question, evidence),
    )
    run.emit("gate.opened", gate=number, question=question)
    return number


@registry.instant("gate.withdraw")
def _withdraw(run: Run) -> None:
    where = "WHERE project = ? AND run = ? AND state = 'open'"
    for number in run.project.store.column(f"SELECT number FROM gates {where}", run.project.id, run.id):
        run.emit("gate.withdrawn", gate=number)
    run.project.store.run(f"UPDATE gates SET state = 'withdrawn' {where}", run.project.id, run.id)


def open_gates(project: Project, run: int | None = None) -> list[Gate]:
    rows = project.store.rows(
        """SELECT number, class, question, evidence FROM gates
           WHERE project = ?1 AND state = 'open' AND (?2 IS NULL OR run = ?2)""",
        *(project.id, run),
    )
    return [Gate(str(number), *rest) for number, *rest in rows]


def find_open(project: Project, id: str) -> Gate:
    number = parse_number(id)
    for gate in open_gates(project):
        if gate.id == str(number):
            return gate
    state = project.store.value(
        "SELECT state FROM gates WHERE project = ? AND number = ?", project.id, number
    )
    fix = "See the open ones: teamctl gate list"
    if state:
        raise Refusal("gate-closed", f"Gate {number} has already been {state}.", fix)
    raise Refusal("unknown-gate", f"There is no gate {id!r}.", fix)


def answer(project: Project, id: str, approve: bool, reason: str, owner: Actor) -> Run:
    number = int(find_open(project, id).id)
    state = "approved" if approve else "rejected"
    run_id = project.store.value(
        """UPDATE gates SET state = ?, decided_by = ?, reason = ? WHERE project = ? AND number = ?
           RETURNING run""",
        *(state, owner.name, reason, project.id, number),
    )
    run = runs.load(project, run_id)
    run.emit(f"gate.{state}", gate=number, by=owner.name, reason=reason)
    engine.fire(run, "approve" if approve else "reject", owner)
    return run
