"""Where shipped files and the user's cache live."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds these folders inside the package; a clone keeps them beside it.
ROOT = PACKAGE if (PACKAGE / "suites").is_dir() else PACKAGE.parent
SUITES = ROOT / "suites"
MANIFESTS = ROOT / "manifests"


def cache_dir() -> Path:
    chosen = os.environ.get("SPURCONFORM_CACHE")
    if chosen:
        return Path(chosen).resolve()
    import platformdirs  # here, since every pytest run imports this module

    return platformdirs.user_cache_path("spurconform", appauthor=False)
