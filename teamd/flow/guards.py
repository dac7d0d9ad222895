"""CEL expressions. One that fails is an error, never false."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from teamproto.errors import Refusal

if TYPE_CHECKING:
    from cel.cel import Program


@lru_cache(maxsize=4096)
def compile_expression(expression: str) -> tuple["Program", list[str]]:
    """The program, and the names that it reads."""
    from cel.cel import compile  # A tenth of a second, which a daemon with no round never spends.

    program = compile(expression)
    return program, program.variables()


def evaluate(expression: str, look_up: Callable[[str], Any]) -> Any:
    """`look_up` is asked only for the names in the expression, so a costly fact costs only its readers."""
    try:
        program, names = compile_expression(expression)
        return program.execute({name: look_up(name) for name in names})
    except (ValueError, TypeError, LookupError, RuntimeError, ArithmeticError) as error:
        raise _broken(expression, f"{type(error).__name__}: {error}") from error


def holds(guard: str, look_up: Callable[[str], Any]) -> bool:
    result = evaluate(guard, look_up)
    if not isinstance(result, bool):
        raise _broken(guard, f"it gave {result!r}, not true or false")
    return result


def _broken(expression: str, cause: str) -> Refusal:
    return Refusal("broken-guard", f"The expression `{expression}` failed: {cause}", "Mend the workflow.")
