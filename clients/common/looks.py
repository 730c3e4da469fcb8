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
    "magenta": "#ff2bbe",
    "white": "#ffffff",
    "green": "#00c070",
    "violet": "#b98afd",
    "lime": "#a2d020",
    "clay": "#b4766b",
}
COLOUR_NAMES: Final = tuple(PLAYER_COLOURS)  # both by look
COLOURS: Final = tuple(PLAYER_COLOURS.values())
TEAMS: Final = (Team("Circles", "●", COLOURS[0]), Team("Squares", "■", COLOURS[1]))
