"""Puts a tournament, or one game with its prints, into the page."""

import base64
import gzip
import json
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Final

from clients.common.engine import game
from clients.league.final import FinalSeries
from clients.league.fixtures import Played
from clients.league.pairings import Pairing
from clients.league.prints import Line
from clients.league.tournament import Tournament
from clients.observation import Json

HERE: Final = Path(__file__).resolve().parent
SCRIPTS: Final = ("cinema.js", "table.js", "grid.js", "final.js", "main.js")


def results_page(tournament: Tournament) -> bytes:
    pairings, final = tournament.pairings.by_names, tournament.final
    league = {
        "mode": tournament.mode,
        "teams": tournament.teams,
        "gameCount": len(tournament.games),
        "table": [row | {"worst_loss": None} for row in tournament.table()],  # no local paths
        "leftOut": [each.name for each in tournament.left_out],
        "pairings": [pairing_view(sorted(names), each) for names, each in pairings.items()],
        "closestGames": {
            each.closest.fixture.number: game_view(each.closest, each.packed_replay)
            for each in pairings.values()
        },
        "final": final and final_view(final),
    }
    return page_of({"league": league})


def game_page(name: str, records: Sequence[Json], prints: Sequence[Line], tick: int) -> bytes:
    """`records` are a replay's lines. With a `tick` above 0, it opens paused there."""
    replay = "\n".join(map(json.dumps, records)).encode()
    shown = {
        "replay": base64.b64encode(gzip.compress(replay)).decode(),
        "prints": [line._asdict() for line in prints] or None,
    }
    return page_of({"name": name, "game": shown, "tick": tick})


def pairing_view(names: list[str], pairing: Pairing) -> Json:
    return {
        "names": names,
        "wins": [pairing.wins[name] for name in names],
        "ties": pairing.ties,
        "closest": pairing.closest.fixture.number,
    }


def game_view(played: Played, packed_replay: bytes) -> Json:
    return {
        "players": played.names,
        "winners": [entrant.name for entrant in played.winners],
        "summary": played.summary,
        "replay": base64.b64encode(packed_replay).decode(),
    }


def final_view(final: FinalSeries) -> Json:
    return {
        "players": [entrant.name for entrant in final.finalists],
        "bestOf": final.best_of,
        "games": list(map(game_view, final.games, final.packed_replays)),
        "champions": final.champions,
        "summary": final.summary,
    }


def page_of(content: Json) -> bytes:
    """The game's own scripts draw the maze, and read their settings from the same `config`."""
    config = {
        "rules": game.rules_view(game.Rules(), game.RoomRules()),
        "replay": {"format": game.REPLAY_FORMAT, "version": game.REPLAY_VERSION},
        "teamNames": game.TEAM_NAMES,
        **content,
    }
    page = Template(read("page.html")).substitute(
        config=json.dumps(config).replace("<", r"\u003c"),  # so that no name can end the element
        style=read("page.css"),
        game_script=game.CORE_JS + game.HELPERS_JS + game.MARKUP_JS + game.DRAWING_JS,
        own_script="\n".join(map(read, SCRIPTS)),
    )
    return page.encode()


def read(name: str) -> str:
    return (HERE / name).read_text(encoding="utf-8")
