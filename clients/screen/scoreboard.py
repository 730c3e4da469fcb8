"""The terminal's top line: the scores and the clock. Teams, or over four players, take two."""

from collections.abc import Sequence
from typing import Final

from rich.text import Text

from clients.common.looks import COLOURS, TEAMS
from clients.common.sides import sides_of
from clients.live.visit import Visit
from clients.observation import FULL_PACE, Observation
from clients.screen.labels import (
    ALERT,
    FAINT,
    badge,
    cut,
    lines,
    own_score_text,
    player_name,
    score_text,
)

CLOCK_WIDTH: Final = 6
SCORES_WIDTH: Final = 80 - CLOCK_WIDTH
PLAYERS_A_LINE: Final = 4


def scoreboard(visit: Visit, seen: Observation | None) -> Text:
    if not seen:
        room = f"  room {visit.room_name}" if visit.room_name else ""
        return Text.assemble((" PAC-MAN DUEL", f"bold {COLOURS[0]}"), (room, FAINT))
    if len(seen.players) <= 2:
        return duel_line(visit, seen)
    first, *rest = team_lines(visit, seen) if seen.teams else crowd_lines(visit, seen)
    return lines(cut(first, SCORES_WIDTH, pad=True) + clock(visit, seen), *rest)


def duel_line(visit: Visit, seen: Observation) -> Text:
    """The second player mirrors the first."""
    width = SCORES_WIDTH // 2
    left, right = Text(" ").join(parts_of(visit, seen, 0, width)), Text()
    if len(seen.players) > 1:
        right = Text(" ").join(reversed(parts_of(visit, seen, 1, width)))
    left.align("left", width)
    right.align("right", width)
    return Text.assemble(left, clock(visit, seen), right)


def crowd_lines(visit: Visit, seen: Observation) -> list[Text]:
    seats = range(len(seen.players))
    groups = [seats[start : start + PLAYERS_A_LINE] for start in seats[::PLAYERS_A_LINE]]
    return [entries(visit, seen, group, SCORES_WIDTH // len(groups[0])) for group in groups]


def team_lines(visit: Visit, seen: Observation) -> list[Text]:
    sides, rows = sides_of(seen.teams, len(seen.players)), []
    for team, seats in zip(TEAMS, sides, strict=True):
        total = score_text(visit, seen.scores, seats)
        heading = Text(f"{team.shape} {total:<5}", f"bold {team.colour}")
        width = (SCORES_WIDTH - heading.cell_len) // max(map(len, sides))
        rows.append(Text.assemble(heading, entries(visit, seen, seats, width)))
    return rows


def entries(visit: Visit, seen: Observation, seats: Sequence[int], width: int) -> Text:
    cells = (Text(" ").join(parts_of(visit, seen, seat, width - 1)) for seat in seats)
    return Text.assemble(*(cut(cell, width, pad=True) for cell in cells))


def parts_of(visit: Visit, seen: Observation, seat: int, width: int) -> list[Text]:
    """Its mark and score, a word for its state, and as much of its name as then fits."""
    player = seen.players[seat]
    parts = [badge(visit, seat, f":{own_score_text(visit, seen.scores, seat):>4}")]
    if state := "LEFT" if player.gone else "IT" if player.it else "BIG" if player.power else "":
        parts.append(Text(state, ALERT))
    if (room := width - sum(part.cell_len + 1 for part in parts)) > 1:
        parts.append(player_name(visit, seat, room))
    return parts


def clock(visit: Visit, seen: Observation) -> Text:
    """Where there are lives, they and the level stand in its place."""
    if seen.lives is not None:
        return Text(f"L{seen.level} ♥{seen.lives}".center(CLOCK_WIDTH), "bold")
    left = seen.seconds(seen.length - max(seen.tick, 0))
    style = ALERT if left * FULL_PACE <= visit.rules["urgent_ticks"] else "bold"
    return Text(f"{left // 60}:{left % 60:02}".center(CLOCK_WIDTH), style)
