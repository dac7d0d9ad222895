"""Any shell command, once a turn, with the prompt on standard input."""

from teamd.seats.harnesses.base import Harness, Launch, Turn


class CommandHarness(Harness):
    program = "sh"
    converses = False

    def launch(self, turn: Turn) -> Launch:
        assert turn.seat.run is not None
        return Launch(["sh", "-c", turn.seat.run], turn.prompt)
