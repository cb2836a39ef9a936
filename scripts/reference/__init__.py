"""The reference pages that are generated from the code. The prose around their tables is in the files beside this."""

from pathlib import Path

from reference import cli, goal_file, http

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
PAGES = {"cli.md": cli.page, "goal-file.md": goal_file.page, "http.md": http.page}
