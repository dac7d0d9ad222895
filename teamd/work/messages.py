"""Messages to seats and to the owner, and their receipts.

waiting        nothing has been tried
    filed          it is in the inbox, and no turn will be spent on it
unconfirmed    it was handed over, and nothing shows that it arrived
delivered      it reached the program
read           the CLI echoed its nonce into a turn, or the recipient fetched it
acknowledged   the recipient said so
"""

import re
import secrets
from dataclasses import dataclass, fields

from teamd.config.projects import Project, parse_number
from teamd.flow.engine import DAEMON
from teamd.work import roster
from teamproto import replies
from teamproto.errors import Refusal

OWNER = "owner"
MAX_TRIES = 3
MAX_CHATTER = 50
RECEIPTS = ("filed", "waiting", "unconfirmed", "delivered", "read", "acknowledged")
NONCE = re.compile(r"\bm[0-9a-f]{8}\b")

_UNREAD = "receipt IN ('filed', 'waiting', 'unconfirmed', 'delivered')"


@dataclass(frozen=True)
class Message:
    project: Project
    id: int
    sender: str
    recipient: str
    at: float
    thread: int | None
    nonce: str
    receipt: str
    tries: int
    open: bool
    outcome: str | None
    text: str

    def update(self, **columns: object) -> None:
        self.project.store.update("messages", columns, id=self.id)

    def reach(self, receipt: str, **columns: object) -> None:
        """A receipt never goes down this way."""
        if RECEIPTS.index(receipt) > RECEIPTS.index(self.receipt):
            self.update(receipt=receipt, **columns)
            self.project.emit(f"message.{receipt}", message=self.id, to=self.recipient)

    def view(self) -> replies.Message:
        thread = str(self.thread or self.id)
        return replies.Message(
            str(self.id),
            self.at,
            self.sender,
            self.recipient,
            self.text,
            thread,
            self.receipt,
            bool(self.open),
            self.outcome,
        )


_COLUMNS = ", ".join(field.name for field in fields(Message)[1:])


def _select(project: Project, where: str, *values: object) -> list[Message]:
    query = f"SELECT {_COLUMNS} FROM messages WHERE project = ? AND {where} ORDER BY +id"
    return [Message(project, *row) for row in project.store.rows(query, project.id, *values)]


def send(
    project: Project,
    sender: str,
    recipient: str,
    text: str,
    answering: Message | None = None,
    open: bool = False,
) -> int:
    thread = answering and (answering.thread or answering.id)
    recipient = OWNER if recipient == "operator" else recipient  # An operator reads the owner's inbox.
    id = project.store.run(
        """INSERT INTO messages (project, sender, recipient, at, thread, nonce, open, text)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
        *(
            project.id,
            sender,
            recipient,
            project.store.clock.now(),
            thread,
            f"m{secrets.token_hex(4)}",
            open,
            text,
        ),
    )
    project.emit("message.sent", message=id, sender=sender, to=recipient)  # Any seat can read the log.
    project.stir()
    return id


def count_chatter(project: Project) -> None:
    """A message from seat to seat can cost a turn, so two that thank each other must not do so all night."""
    query = "UPDATE projects SET chatter = chatter + 1 WHERE id = ? AND chatter < ? RETURNING chatter"
    count = project.store.value(query, project.id, MAX_CHATTER)
    if count is None:
        cause = f"Seats have sent each other {MAX_CHATTER} messages since any work was last finished."
        raise Refusal("too-many-messages", cause, "Carry on without it.")
    if count == MAX_CHATTER:
        tell(
            project,
            OWNER,
            f"Seats have sent each other {MAX_CHATTER} messages and finished nothing. More are refused.",
        )


def end_chatter(project: Project) -> None:
    project.store.run("UPDATE projects SET chatter = 0 WHERE id = ? AND chatter", project.id)


def tell(project: Project, recipient: str, text: str, about: int | None = None) -> None:
    """A word `about` a task is not worth a turn once that task has ended."""
    id = send(project, DAEMON.name, recipient, text)
    if about:
        project.store.run("UPDATE messages SET about = ? WHERE id = ?", about, id)


def note(project: Project, recipient: str, text: str) -> None:
    """For the inbox, and never worth a turn."""
    id = send(project, DAEMON.name, recipient, text)
    project.store.run("UPDATE messages SET receipt = 'filed' WHERE id = ?", id)


def file_away(project: Project, seat: str, task: int) -> None:
    where = "project = ? AND recipient = ? AND receipt = 'waiting' AND about = ?"
    project.store.run(f"UPDATE messages SET receipt = 'filed' WHERE {where}", project.id, seat, task)


def tell_lead(project: Project, text: str) -> None:
    """A level that is absent or down is skipped, so this may go to the owner."""
    tell(project, lead_or_owner(project), text)


def lead_or_owner(project: Project) -> str:
    lead = project.team.lead
    return lead.name if lead and lead.name not in roster.out_of_action(project) else OWNER


def tell_owner(project: Project, text: str) -> None:
    """For what only the owner can lift. The lead, whom it skips, gets a copy."""
    tell(project, OWNER, text)
    if (lead := lead_or_owner(project)) != OWNER:
        tell(project, lead, f"The owner has been told: {text}")


def get(project: Project, id: str, seat: str | None) -> Message:
    """To a seat, another's mail does not exist."""
    for message in _select(project, "id = ?", parse_number(id)):
        if seat in (None, message.sender, message.recipient):
            return message
    raise Refusal("unknown-message", f"You have no message {id!r}.", "See yours: teamctl inbox --all")


def _visible(found: list[Message], seat: str | None) -> list[Message]:
    return [each for each in found if seat in (None, each.sender, each.recipient)]


def thread_of(message: Message, seat: str | None) -> list[Message]:
    first = message.thread or message.id
    return _visible(
        _select(message.project, "id = ?", first) + _select(message.project, "thread = ?", first), seat
    )


def outstanding(project: Project, seat: str | None) -> list[Message]:
    return _visible(_select(project, f"({_UNREAD} OR open)"), seat)


def fetch(project: Project, recipient: str, all: bool) -> list[Message]:
    found = _select(project, f"recipient = ? AND ({_UNREAD} OR open OR ?)", recipient, all)
    for message in found:
        message.reach("read")
    return [get(project, str(message.id), None) for message in found]


def unread(project: Project, recipient: str) -> int:
    query = f"SELECT count(*) FROM messages WHERE project = ? AND recipient = ? AND {_UNREAD}"
    return int(project.store.value(query, project.id, recipient))


def close(message: Message, outcome: str) -> None:
    if not message.open:
        raise Refusal(
            "not-open", f"Message {message.id} awaits no response.", "See those that do: teamctl message list"
        )
    message.reach("acknowledged")
    message.update(open=False, outcome=outcome)
    message.project.emit("message.closed", message=message.id, by=message.recipient)
    send(
        message.project, message.recipient, message.sender, f"Closed message {message.id}: {outcome}", message
    )


def awaited_by(project: Project) -> list[str]:
    """The seats with a message that is waiting."""
    return project.store.column(
        """SELECT DISTINCT recipient FROM messages INDEXED BY messages_waiting
           WHERE project = ? AND recipient != 'owner' AND receipt = 'waiting'""",
        project.id,
    )


def hand_to_turn(project: Project, seat: str, turn: str) -> list[Message]:
    waiting = _select(project, "recipient = ? AND receipt = 'waiting'", seat)
    for message in waiting:
        message.reach("unconfirmed", turn=turn, tries=message.tries + 1)
    return waiting


def unread_in_turn(project: Project, seat: str, turn: str | None) -> list[Message]:
    return _select(
        project, "recipient = ? AND receipt IN ('unconfirmed', 'delivered') AND turn = ?", seat, turn
    )


def read_in_turn(project: Project, seat: str, turn: str) -> list[Message]:
    return _select(project, "recipient = ? AND receipt = 'read' AND turn = ?", seat, turn)


def echoed(project: Project, seat: str, text: str) -> None:
    for nonce in set(NONCE.findall(text)):
        for message in _select(project, f"recipient = ? AND {_UNREAD} AND nonce = ?", seat, nonce):
            message.reach("read")


def take_back(message: Message, cause: str, again: bool, counts: bool = True) -> None:
    """Its turn ended with nothing to show that it was taken in."""
    project = message.project
    if again and (message.tries < MAX_TRIES or not counts):
        message.update(receipt="waiting", turn=None, tries=message.tries - (not counts))
        return
    project.emit("message.failed", message=message.id, to=message.recipient, reason=cause)
    lost = f"Message {message.id} may not have reached {message.recipient} ({cause}). It stays in that inbox."
    if message.sender == DAEMON.name:
        tell(project, OWNER, f"{lost} It said:\n{message.text}")
    else:
        tell(project, message.sender, lost)


def pass_up(project: Project, seat: str, gone: bool = False) -> None:
    """What teamd had to tell a seat that is out of action goes to the owner."""
    for message in _select(
        project, "recipient = ? AND receipt = 'waiting' AND sender = ?", seat, DAEMON.name
    ):
        message.update(recipient=OWNER)
    for message in _select(project, "recipient = ? AND (receipt = 'waiting' OR open)", seat) if gone else ():
        message.update(receipt="filed", open=False)
        take_back(message, "that seat was removed", again=False)
