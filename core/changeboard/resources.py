"""Where app.py, pages/ and data/ are: inside the package in a wheel, at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
APP_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
DATA = APP_ROOT / "data"

SETTINGS_FILE = "changeboard.toml"
GUIDELINES_FILE = "guidelines.txt"
TAXONOMY_FILE = "taxonomy.toml"
DATABASE_FILE = "changeboard.db"
