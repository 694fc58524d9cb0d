"""Counts and lists, as messages give them."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith(("ch", "ss")) else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def list_names(names: Iterable[str], limit: int = 200) -> str:
    listed = [name[:60] for name in names if name]
    rest = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest
