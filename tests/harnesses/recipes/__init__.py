"""For each CLI, what its tests need to know.

environment(home, url)    Writes a logged-in user's configuration, and returns the CLI's variables.
trust(home, repository)   Adds what that user has after once opening the CLI in the repository.
DIALOG                    A reply that raises a permission dialog. Its command makes `~/touched`.
USAGE_LIMIT               What the API answers once the account's quota is spent.
INTERRUPT, CLEAR_DRAFT    The keys that a person presses, as tmux names them.
"""

KEY = "made-up-key"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
