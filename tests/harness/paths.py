"""The build under test, as ./dev announces it."""
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SILLAGE_BUILD", ROOT / "build/default"))
PREFIX = Path(os.environ.get("SILLAGE_PREFIX", BUILD / "prefix"))
SANITIZED = "SILLAGE_SANITIZE" in os.environ
