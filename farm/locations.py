"""Where the installed code, its configs and the user's cache folder are."""

from pathlib import Path

from farm.errors import FarmError
from rigs import locations
from rigs.errors import InputError

CODE = Path(__file__).resolve().parent.parent
# A wheel carries the configs inside the package; a checkout has them beside it.
CONFIGS = CODE / "farm" / "configs" if (CODE / "farm" / "configs").is_dir() else CODE / "configs"


def cache_folder() -> Path:
    try:
        return locations.cache_folder()
    except InputError as problem:
        raise FarmError(str(problem)) from None
