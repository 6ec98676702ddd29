"""In a clone, gives the top-level fixtures/ the name that it has in a wheel, which holds it here."""

from pytest_spurconform._base.paths import ROOT

__path__ = [str(ROOT / "fixtures")]
