"""`run_unittest.py FILE... -- ARGUMENT...` is `python -m unittest ARGUMENT...`, finding only these files.

Naming modules to unittest would bypass discovery, which sets the import path, calls `load_tests` with its
pattern, and lets a module skip itself.
"""

from __future__ import annotations

import os
import sys
import unittest

NO_TESTS = 5


class Loader(unittest.TestLoader):
    def __init__(self, files: list[str]) -> None:
        super().__init__()
        self.wanted = set(map(os.path.realpath, files))
        self.pattern = ""

    def discover(
        self, start_dir: str, pattern: str = "test*.py", top_level_dir: str | None = None
    ) -> unittest.TestSuite:
        self.pattern = self.pattern or pattern
        return super().discover(start_dir, pattern, top_level_dir)

    def _match_path(self, path: str, full_path: str, pattern: str) -> bool:
        # What a `load_tests` finds by a pattern of its own was not there to choose from.
        wanted = pattern != self.pattern or os.path.realpath(full_path) in self.wanted
        return wanted and super()._match_path(path, full_path, pattern)


if __name__ == "__main__":
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.getcwd()  # As `python -m` has it.
    split = sys.argv.index("--")
    loader = Loader(sys.argv[1:split])
    result = unittest.main(
        None, argv=["unittest", *sys.argv[split + 1 :]], testLoader=loader, exit=False
    ).result
    sys.exit(1 if not result.wasSuccessful() else 0 if result.testsRun else NO_TESTS)
