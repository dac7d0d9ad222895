"""Usage as a table, for `teamctl usage` and for the report."""

from teamproto.replies import Usage
from teamproto.text import table


def usage_table(usage: Usage, margin: str = "") -> str:
    spends = {**usage.seats, **{f"item {id}": spend for id, spend in usage.items.items()}}
    rows = [
        (
            name,
            f"{each.input_tokens:,} in",
            f"{each.output_tokens:,} out",
            "" if each.cost is None else f"${each.cost:.2f}",
        )
        for name, each in spends.items()
    ]
    return table(rows, margin)
