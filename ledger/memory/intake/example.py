"""The bundled example history: three sessions on an invented project."""

from pathlib import Path

EXAMPLE_HISTORY = Path(__file__).parent / "example_history"
