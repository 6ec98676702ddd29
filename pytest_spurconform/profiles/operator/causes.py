"""A failure of this profile ends with its usual cause, since the suite knows nothing of the operator's code."""


def with_usual_cause(observed: str, usually: str) -> str:
    return f"{observed}\nThe usual cause: {usually}"
