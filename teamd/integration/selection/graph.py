"""Which tests a change reaches. A node is a file, a Go package or a crate; nothing here does I/O."""

from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, field

from teamd.integration.selection.base import Unsure


@dataclass
class Graph:
    tests: set[str] = field(default_factory=set)
    shared: set[str] = field(default_factory=set)
    """What the runner loads for tests that do not import it, such as a conftest."""
    opaque: set[str] = field(default_factory=set)
    """What may load anything, by a computed name or in another process."""
    barrels: set[str] = field(default_factory=set)
    """What only hands on the names that it imports. A step through one is not counted."""
    importers: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, node: str, imports: Iterable[str]) -> None:
        for imported in imports:
            self.importers[imported].add(node)

    def reach(self, nodes: Iterable[str], steps: int | None = None) -> set[str]:
        """These nodes and what imports them, through at most `steps` imports."""
        found = set(nodes)
        edge, taken = set(found), 0
        while edge and taken != steps:
            waiting, edge = list(edge), set()
            while waiting:
                new = self.importers.get(waiting.pop(), set()) - found
                found |= new
                waiting += new & self.barrels
                edge |= new - self.barrels
            taken += 1
        return found

    def affected(self, changed: Set[str], depth: int, gone: Set[str] = frozenset()) -> set[str]:
        """The tests of `changed`, and of what imports it to `depth`. `gone` are those that do not exist."""
        steps = depth + 1  # The last is from a file to its test.
        through_opaque = self.reach(self.opaque, depth)
        only_tests = all(node in self.tests and not self.importers.get(node) for node in changed)
        if shared := self.shared & (self.reach(changed) | (set() if only_tests else through_opaque)):
            raise Unsure(f"{min(shared)} may load the change, and any test may depend on it")
        for node in changed:
            # What is gone and no longer imported is the old half of a rename.
            if (node not in gone or self.importers.get(node)) and not self._is_tested(node, steps):
                raise Unsure(f"no test imports {node} within the depth")
        tests = self.tests & self.reach(changed, steps)
        if not tests:
            raise Unsure("no test imports the change")
        return tests | (self.tests & through_opaque)

    def _is_tested(self, node: str, steps: int) -> bool:
        return node in self.tests or not self.tests.isdisjoint(self.reach([node], steps))
