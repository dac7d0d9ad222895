"""Messages to seats and to the owner. A launched seat gets its own in a turn; anyone can fetch theirs."""

from teamd.config.projects import Project
from teamd.flow.engine import DAEMON
from teamproto.replies import Message

OWNER = "owner"


def send(project: Project, sender: str, recipient: str, text: str) -> int:
    id = project.store.run(
        "INSERT INTO messages (project, sender, recipient, at, text) VALUES (?, ?, ?, ?, ?)",
        *(project.id, sender, recipient, project.store.clock.now(), text),
    )
    project.emit(
        "message.sent", message=id, sender=sender, to=recipient, subject=text.split("\n", 1)[0][:300]
    )
    project.stir()
    return id


def tell(project: Project, recipient: str, text: str) -> None:
    send(project, DAEMON.name, recipient, text)


def tell_lead(project: Project, text: str) -> None:
    """With no lead, the next level up is the owner."""
    lead = project.team.lead
    tell(project, lead.name if lead else OWNER, text)


def tell_owner(project: Project, text: str) -> None:
    """For what only the owner can lift. The lead, whom it skips, gets a copy."""
    tell(project, OWNER, text)
    if project.team.lead:
        tell_lead(project, f"The owner has been told: {text}")


def _select(project: Project, recipient: str, where: str, *values: object) -> list[Message]:
    rows = project.store.rows(
        f"""SELECT id, at, sender, text FROM messages WHERE project = ? AND recipient = ? AND {where}
            ORDER BY id""",
        *(project.id, recipient, *values),
    )
    return [Message(str(id), *rest) for id, *rest in rows]


def fetch(project: Project, recipient: str, read_too: bool) -> list[Message]:
    found = _select(project, recipient, "1" if read_too else "read_at IS NULL")
    project.store.run(
        "UPDATE messages SET read_at = ? WHERE project = ? AND recipient = ? AND read_at IS NULL",
        *(project.store.clock.now(), project.id, recipient),
    )
    return found


def unread(project: Project, recipient: str) -> int:
    query = "SELECT count(*) FROM messages WHERE project = ? AND recipient = ? AND read_at IS NULL"
    return int(project.store.value(query, project.id, recipient))


_UNDELIVERED = "project = ? AND recipient != 'owner' AND read_at IS NULL AND task IS NULL"


def awaited_by(project: Project) -> list[str]:
    """The seats with a message that has been neither fetched nor put in a turn."""
    query = f"SELECT DISTINCT recipient FROM messages INDEXED BY messages_undelivered WHERE {_UNDELIVERED}"
    return project.store.column(query, project.id)


def hand_to_task(project: Project, seat: str, task: int) -> None:
    project.store.run(
        f"UPDATE messages SET task = ? WHERE {_UNDELIVERED} AND recipient = ?", task, project.id, seat
    )


def of_task(project: Project, seat: str, task: int) -> list[Message]:
    return _select(project, seat, "task = ?", task)
