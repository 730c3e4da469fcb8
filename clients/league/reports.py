"""A tournament's results, for a terminal and as JSON."""

from collections.abc import Iterator
from pathlib import Path

from clients.common.console import command_line
from clients.league import standings
from clients.league.entries import Entrant
from clients.league.final import FinalSeries
from clients.league.fixtures import Played
from clients.league.prints import prints_file_of
from clients.league.tournament import Tournament
from clients.observation import Json


def as_json(tournament: Tournament, stopped: str | None) -> Json:
    return {
        "table": tournament.table(),
        "mode": tournament.mode,
        "games": [game_view(played) for played in tournament.games],
        "left_out": [{"name": name, "cause": cause} for name, cause, _ in tournament.left_out],
        "final": tournament.final and final_view(tournament.final),
        "stopped": stopped,
    }


def game_view(played: Played) -> Json:
    causes = {seat: forfeit.cause for seat, forfeit in played.forfeits.items()}
    return {
        "seed": played.fixture.seed,
        "players": played.names,
        "teams": list(played.fixture.teams) or None,
        "scores": played.scores,
        "breakdown": played.breakdown,
        "places": played.places,
        "forfeits": [causes.get(seat) for seat in range(len(played.places))],
        "replay": played.replay and str(played.replay),
        "prints": str(prints_file_of(played.replay)) if played.replay and played.printers else None,
    }


def final_view(final: FinalSeries) -> Json:
    return {
        "players": [entrant.name for entrant in final.finalists],
        "wins": final.wins,
        "champions": final.champions,
        "games": [game_view(played) for played in final.games],
    }


def as_text(tournament: Tournament, page: Path | None) -> str:
    """With a `page`, the final's result is left for it to reveal."""
    table = tournament.table()
    paragraphs = [standings.as_text(table)]
    if any(row["mean_points"] for row in table):
        paragraphs.append(standings.points_as_text(table))
    own_bots = [entrant for entrant in tournament.entrants if not entrant.is_built_in]
    for entrant in own_bots:
        paragraphs += games_to_study(entrant, tournament.games)
    printers = {name for played in tournament.games for name in played.printers}
    if printers and not tournament.replays:
        names = ", ".join(sorted(printers))
        paragraphs.append(f"To read the prints and errors of {names}, add --replays DIR.")
    if tournament.final and not page:
        paragraphs += final_as_text(tournament.final)
    if page:
        what = "The results and the final are" if tournament.final else "The results are"
        paragraphs.append(f"{what} in {page}. Open it in a browser:\n  {page.resolve().as_uri()}")
    return "\n\n".join(paragraphs)


def games_to_study(entrant: Entrant, games: list[Played]) -> Iterator[str]:
    """Its worst loss, and if it printed nothing in that game, one in which it did."""
    name, worst = entrant.name, standings.worst_loss_of(entrant, games)
    if worst:
        yield f"The worst loss of {name}:\n  {command_line('watch', worst.replay)}"
    printed = next((played for played in games if played.replay and name in played.printers), None)
    if printed and not (worst and name in worst.printers):
        yield f"What {name} printed in one game:\n  {command_line('watch', printed.replay)}"


def final_as_text(final: FinalSeries) -> Iterator[str]:
    games = [f"Game {played.fixture.number}: {played.summary}" for played in final.games]
    yield "\n".join([*games, final.summary])
    if replays := [played.replay for played in final.games if played.replay]:
        yield f"To show the final, game by game:\n  {command_line('watch', *replays)}"
