"""CEL expressions. One that fails is an error, never false."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from teamproto.errors import Refusal

if TYPE_CHECKING:
    from cel.cel import Program


@lru_cache(maxsize=4096)
def compile_expression(expression: str) -> "Program":
    from cel.cel import compile  # A tenth of a second, which a daemon with no round never spends.

    return compile(expression)


def evaluate(expression: str, look_up: Callable[[str], Any]) -> Any:
    """`look_up` is asked for a name only when its value is needed, so a costly fact is rarely worked out."""
    from cel.cel import Context

    known: dict[str, Any] = {}
    failures: list[Exception] = []

    def resolve(name: str) -> Any:
        try:
            if name not in known:
                known[name] = look_up(name)
        except Exception as error:  # CEL would take it for an unknown name, which `||` forgives.
            failures.append(error)
        return known.get(name)

    context = Context()
    context.set_variable_resolver(resolve)
    try:
        result = compile_expression(expression).execute(context)
    except (ValueError, TypeError, LookupError, RuntimeError, ArithmeticError) as error:
        failures.append(_broken(expression, f"{type(error).__name__}: {error}"))
    if failures:
        raise failures[0]
    return result


def holds(guard: str, look_up: Callable[[str], Any]) -> bool:
    result = evaluate(guard, look_up)
    if not isinstance(result, bool):
        raise _broken(guard, f"it gave {result!r}, not true or false")
    return result


def _broken(expression: str, cause: str) -> Refusal:
    return Refusal("broken-guard", f"The expression `{expression}` failed: {cause}", "Mend the workflow.")
