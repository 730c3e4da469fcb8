"""How players and teams look: as on the page, which a test holds these to."""

from typing import Final, NamedTuple


class Team(NamedTuple):
    name: str
    shape: str
    colour: str


BACKGROUND: Final = "#0a0a0a"
PLAYER_COLOURS: Final = {
    "yellow": "#ffe135",
    "cyan": "#22e4f5",
    "lime": "#9dff4a",
    "lilac": "#d9b3ff",
    "white": "#f5f5f5",
    "green": "#1fc98e",
    "violet": "#b47aff",
    "tan": "#d2a679",
}
COLOUR_NAMES: Final = tuple(PLAYER_COLOURS)  # both by look
COLOURS: Final = tuple(PLAYER_COLOURS.values())
TEAMS: Final = (Team("Circles", "●", "#ffffff"), Team("Squares", "■", "#ff4fd8"))
