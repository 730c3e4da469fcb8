"""Small pieces of the terminal's text. Other people's words are never markup."""

from collections.abc import Sequence
from typing import Final

from rich.text import Text

from clients.common.looks import COLOURS, TEAMS
from clients.live.visit import Visit
from clients.observation import Json
from clients.screen.drawing import mark_of

FAINT: Final = "#9e9e9e"
ALERT: Final = "bold #ff5f5f"
NAME_WIDTH: Final = 20


def lines(*rows: Text | str) -> Text:
    return Text("\n").join(Text(row) if isinstance(row, str) else row for row in rows)


def cut(text: Text, width: int, pad: bool = False) -> Text:
    shortened = text.copy()
    shortened.truncate(width, overflow="ellipsis", pad=pad)
    return shortened


def name_of(person: Json, is_own: bool = False, colour: str = "") -> Text:
    note = " (you)" if is_own else " bot" if person.get("bot") else ""
    return Text.assemble(cut(Text(person["label"], colour), NAME_WIDTH), (note, FAINT))


def fitted_name(person: Json, is_own: bool, colour: str, width: int) -> Text:
    """Where there is no room for both, the name matters more than the note after it."""
    whole = name_of(person, is_own, colour)
    return whole if whole.cell_len <= width else cut(Text(person["label"], colour), width)


def colour_of(visit: Visit, seat: int) -> str:
    return COLOURS[visit.looks[seat]]


def player_name(visit: Visit, seat: int, width: int) -> Text:
    person = visit.setup["players"][seat] | {"label": visit.setup["labels"][seat]}
    return fitted_name(person, seat == visit.seat, colour_of(visit, seat), width)


def badge(visit: Visit, seat: int, more: str = "") -> Text:
    """The mark that stands for that player in the maze."""
    return Text(mark_of(seat, visit.seat) + more, f"bold reverse {colour_of(visit, seat)}")


def team_name(team: int) -> Text:
    name, shape, colour = TEAMS[team]
    return Text(f"{shape} {name}", f"bold {colour}")


def score_text(visit: Visit, scores: Sequence[int], seats: Sequence[int]) -> str:
    """Of a whole side, with any head start apart, as in 13+140."""
    given = head_start_of(visit, seats)
    scored = sum(scores[seat] for seat in seats) - given
    return f"{scored}+{given}" if given else str(scored)


def own_score_text(visit: Visit, scores: Sequence[int], seat: int) -> str:
    """A team's head start is not its players'."""
    if visit.setup["teams"]:
        return str(scores[seat] - head_start_of(visit, [seat]))
    return score_text(visit, scores, [seat])


def head_start_of(visit: Visit, seats: Sequence[int]) -> int:
    given = visit.setup.get("head_starts")
    return sum(given[seat] for seat in seats) if given else 0
