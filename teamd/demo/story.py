"""The demo's little project, its items, and what its scripted builders write for each."""

from typing import NamedTuple

TEAM = """\
project: shop
trunk: main
checks:
  full: {check}
seats:
  ann: {{role: builder, harness: command, run: {bot}, lab: north}}
  bob: {{role: builder, harness: command, run: {bot}, lab: north}}
  tess: {{role: tester, harness: command, run: {bot}, lab: south}}
  rae: {{role: reviewer, harness: command, run: {bot}, lab: south}}
"""


def _test(module: str, assertion: str) -> str:
    case = f"class Test(unittest.TestCase):\n    def test(self):\n        self.{assertion}\n"
    return f"import unittest\n\nimport {module}\n\n\n{case}"


def _currencies(*codes: str) -> str:
    return f"ACCEPTED = {list(codes)!r}\n"


PROJECT = {
    ".gitignore": "__pycache__/\n",
    "currency.py": _currencies("USD"),
    "test_usd.py": _test("currency", "assertIn('USD', currency.ACCEPTED)"),
}


class Work(NamedTuple):
    title: str
    files: dict[str, str]
    mended: dict[str, str]
    """What its builder writes if the item comes back."""
    after: tuple[str, ...] = ()


def _accept(code: str, name: str) -> Work:
    test = _test("currency", f"assertIn({code!r}, currency.ACCEPTED)")
    files = {"currency.py": _currencies("USD", code), f"test_{code.lower()}.py": test}
    return Work(f"Accept {name}", files, {"currency.py": _currencies("USD", "EUR", "JPY")})


RIVALS = ("1", "2")
"""These change the same line, so whichever is merged second conflicts."""

ITEMS = {
    "1": _accept("EUR", "euros"),
    "2": _accept("JPY", "yen"),
    "3": Work(
        "Add discounts",
        {
            "discount.py": "def apply(cents, percent):\n    return cents * percent // 100\n",
            "test_discount.py": _test("discount", "assertEqual(discount.apply(2000, 10), 1800)"),
        },
        {"discount.py": "def apply(cents, percent):\n    return cents * (100 - percent) // 100\n"},
    ),
    "4": Work(
        "Print receipts",
        {
            "receipt.py": "from discount import apply\n\n\ndef total(cents):\n    return apply(cents, 10)\n",
            "test_receipt.py": _test("receipt", "assertEqual(receipt.total(500), 450)"),
        },
        {},
        after=("3",),
    ),
}
