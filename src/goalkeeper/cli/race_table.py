"""A race's attempts as a table."""

from collections.abc import Iterator

from goalkeeper.cli.output import Line, Styled, table
from goalkeeper.views.races import RaceView
from goalkeeper.views.words import counted, duration, line

_STYLES = {"won": "bold green", "best": "bold", "lost": "dim"}


def race_table(race: RaceView) -> Iterator[Line]:
    """The attempt that was chosen comes first, in case the table is cut short."""
    has_tokens, has_dollars = any(each.tokens for each in race.attempts), any(each.usd for each in race.attempts)
    return table(
        [
            f"turn {each.turn}",
            line(each.by, 30),
            Styled(each.place, _STYLES.get(each.place, "")),
            duration(each.seconds),
            *[counted(each.tokens, "token")] * has_tokens,
            *["unpriced" if each.usd is None else f"${each.usd:.2f}"] * has_dollars,
            each.standing,
        ]
        for each in sorted(race.attempts, key=lambda each: each.place not in ("won", "best"))
    )
