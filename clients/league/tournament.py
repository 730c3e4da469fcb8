"""A tournament from beginning to end: the check, the league, the final, and saving their games."""

import gzip
import math
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from clients.common.console import listed, tell
from clients.common.files import write_whole
from clients.league.entries import Entrant, LeftOut
from clients.league.final import FinalSeries
from clients.league.fixtures import Fixture, Played, in_teams, schedule
from clients.league.games import League
from clients.league.pairings import Pairings
from clients.league.prints import as_file, prints_file_of
from clients.league.referee import Transcript, short_name
from clients.league.standings import table_of
from clients.live.address import Problem
from clients.observation import Json

NAMES_BYTES: Final = 150  # of a replay's file name, which most systems end at 255


class Tournament:
    """It holds all that has been played so far, so that a failure loses none of it."""

    def __init__(self, mode: str, seats: int, teams: bool, replays: Path | None) -> None:
        self.mode, self.seats, self.teams, self.replays = mode, seats, teams, replays
        self.entrants: list[Entrant] = []
        self.left_out: list[LeftOut] = []
        self.games: list[Played] = []
        self.planned_games = 0
        self.pairings = Pairings()
        self.final: FinalSeries | None = None
        self._explained: set[str] = set()  # whose first forfeit has been shown

    def admit(self, league: League, entrants: Sequence[Entrant], unfit: Sequence[LeftOut]) -> None:
        """Raises Problem if too few are fit to play."""
        self.left_out = [*unfit, *league.check(entrants)]
        for name, cause, details in self.left_out:
            tell_fault(f"{name} is left out: it {cause}.", details)
        failed = {each.name for each in self.left_out[len(unfit) :]}
        self.entrants = [entrant for entrant in entrants if entrant.name not in failed]
        if (count := len(self.entrants)) < self.seats:
            seats = self.seats
            raise Problem(f"{seats} seats take {seats} bots or more, not {count}. One may repeat.")

    def play_league(self, league: League, games: int, seed: int) -> None:
        fixtures = self._with_sides(schedule(self.entrants, self.seats, games, seed))
        self.planned_games = len(fixtures)
        for played, transcript in league.play(fixtures):
            self.games.append(played)  # it counts even if it cannot be saved
            self.pairings.add(played, transcript.packed_replay)
            self._explain_forfeits(played)
            self.games[-1] = self._save(played, transcript, f"{played.fixture.number:04}")
            show_progress(len(self.games), len(fixtures))

    def play_final(self, league: League, best_of: int) -> None:
        final = FinalSeries(self._choose_finalists(), best_of)
        for fixture in self._with_sides(final.fixtures(seed=self.games[-1].fixture.seed + 1)):
            [(played, transcript)] = league.play([fixture])
            final.games.append(self._save(played, transcript, f"final{fixture.number}"))
            final.packed_replays.append(transcript.packed_replay)
            if final.is_over:
                break
        self.final = final

    def table(self) -> list[Json]:
        return table_of(self.entrants, self.games)

    def _with_sides(self, fixtures: list[Fixture]) -> list[Fixture]:
        return in_teams(fixtures) if self.teams else fixtures

    def _choose_finalists(self) -> tuple[Entrant, ...]:
        """The built-in bots are there to be measured against, and only fill seats that are left."""
        ranks = {row["name"]: row["rank"] for row in self.table()}
        claims = {each: (each.is_built_in, ranks[each.name]) for each in self.entrants}
        ranked = sorted(self.entrants, key=lambda each: (claims[each], each.name))
        finalists, last = ranked[: self.seats], ranked[self.seats - 1]
        names = [each.name for each in finalists]
        tell(f"The final: {listed(names) if self.teams else ' against '.join(names)}.")
        if level := [each.name for each in ranked[self.seats :] if claims[each] == claims[last]]:
            tell(f"{last.name} is level with {', '.join(level)}, and only its name comes first.")
        return tuple(finalists)

    def _explain_forfeits(self, played: Played) -> None:
        fixture = played.fixture
        for seat, forfeit in played.forfeits.items():
            if (name := played.names[seat]) not in self._explained:
                self._explained.add(name)
                heading = f"{name} forfeits game {fixture.number} (seed {fixture.seed})"
                tell_fault(f"{heading}: it {forfeit.cause}.", forfeit.details)

    def _save(self, played: Played, transcript: Transcript, label: str) -> Played:
        if not self.replays:
            return played
        path = (
            self.replays / f"{label}-{self.mode}-seed{played.fixture.seed}-{versus(played)}.jsonl"
        )
        write_whole(path, gzip.decompress(transcript.packed_replay))
        prints_file_of(path).unlink(missing_ok=True)  # of the game that this one has replaced
        if transcript.prints:
            write_whole(prints_file_of(path), as_file(transcript.prints))
        return played._replace(replay=path)


def versus(played: Played) -> str:
    """The players, as part of a file name."""
    names = [short_name(name.replace(".py", "")) for name in played.names]
    words = [re.sub(r"\W+", "_", name).strip("_") for name in names]
    joined = "-vs-".join("-".join(words[seat] for seat in side) for side in played.sides)
    return joined.encode()[:NAMES_BYTES].decode(errors="ignore")


def tell_fault(heading: str, details: str) -> None:
    """A bot's own words are indented, so that they cannot pass for the arena's."""
    tell("\n    ".join([heading, *details.splitlines()]))


def show_progress(number: int, total: int) -> None:
    """A log gets a line for each tenth."""
    live = sys.stderr.isatty()
    if live or number == total or number % math.ceil(total / 10) == 0:
        end = "\r" if live and number < total else "\n"
        print(f"{number} of {total} games", end=end, file=sys.stderr, flush=True)
