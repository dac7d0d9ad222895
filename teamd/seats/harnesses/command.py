"""Any shell command: once a turn with the prompt on standard input, or, in tmux, reading typed lines."""

from teamd.seats.harnesses.base import Harness, Launch, Turn


class CommandHarness(Harness):
    program = "sh"
    converses = False

    def launch(self, turn: Turn) -> Launch:
        assert turn.seat.run is not None
        return Launch(["sh", "-c", turn.seat.run], turn.prompt, carries_prompt=not turn.interactive)
