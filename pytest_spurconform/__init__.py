"""Conformance suites and fault injection for Kubernetes operators. __init__.pyi lists the public names.

PYTEST_DONT_REWRITE: `spurconform run` imports this before pytest starts.
"""


def __getattr__(name):
    # Only when asked: the images hold no harness, and our helper programs run with the standard library alone.
    import lazy_loader

    load, _, names = lazy_loader.attach_stub(__name__, __file__)
    return names if name == "__all__" else load(name)
