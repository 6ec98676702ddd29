"""The numbered sets of requirements. Each holds all that the one before it does."""

NEWEST = 3
ALL = range(1, NEWEST + 1)


def parse(value: object) -> int:
    names = [str(edition) for edition in ALL]
    if str(value) not in names:
        raise ValueError(f"{str(value)!r} is not an edition; this release has {', '.join(names)}")
    return int(str(value))
