"""The report's two files. The page needs nothing beside it."""

from collections import defaultdict
from pathlib import Path

import jinja2
import msgspec

from goalkeeper.experiment.records import Grade
from goalkeeper.experiment.report import plots, wording
from goalkeeper.experiment.report.results import MORE_IS_BETTER, Results, total_of


def write_report(results: Results, folder: Path) -> Path:
    """Gives the page's path."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.json").write_bytes(msgspec.json.format(msgspec.json.encode(results)) + b"\n")
    (folder / "report.html").write_text(html(results), encoding="utf-8")
    return folder / "report.html"


def html(results: Results) -> str:
    graded = [record for record in results.records if record.grade]
    grades = defaultdict[tuple[str, str], list[Grade]](list)
    for record in sorted(graded, key=lambda record: record.repeat):
        grades[record.task, record.arm] += filter(None, [record.grade])
    templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return templates.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).render(
        results=results,
        plan=results.plan,
        words=wording,
        plot=plots.plot,
        total_of=total_of,
        more_is_better=MORE_IS_BETTER,
        graded=graded,
        grades=grades,
        compared={(each.metric, each.arm): each for each in results.comparisons},
    )
