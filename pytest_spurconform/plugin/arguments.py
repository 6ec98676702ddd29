"""Keeps the value of a --spur- option from being taken for a test's path."""

from collections.abc import Sequence

from pytest_spurconform._base import options


def joined(arguments: Sequence[str]) -> list[str]:
    """With `--spur-report DIR` as `--spur-report=DIR`.

    pytest chooses its rootdir and its ini file before it knows any plugin's options. It then takes such a value
    for a test's path, and one outside the project leads it away from the project's settings.
    """
    result: list[str] = []
    for argument in arguments:
        if result and options.takes_a_value(result[-1]) and not argument.startswith("-"):
            result[-1] += f"={argument}"
        else:
            result.append(argument)
    return result
