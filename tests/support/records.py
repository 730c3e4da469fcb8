"""Rounds for a Store to save, and what it then holds."""

import sqlite3
from contextlib import closing
from pathlib import Path

from game import FinishedRound, Match, Person, Question, Rules, Score, Store

STORED = Path(__file__).parents[1] / "stored"
ONE, TWO = Person("a" * 64, "One"), Person("b" * 64, "Robert'); DROP --")


def finished(seats, mode="classic", seed=1, seconds=90):
    match = Match(seed, mode, rules=Rules(round_ticks=10 * seconds))
    return FinishedRound("main", match, b"replay", bests=[None] * seats)


def duel(first=10, second=5, one=ONE, two=TWO, **match):
    """The jobs for one round."""
    round_, scores = (
        finished(2, **match),
        [(one, first, first > second), (two, second, second > first)],
    )
    return [round_, *(Score(s[0].id[:64], *s, round_, seat) for seat, s in enumerate(scores))]


def alone(person, points, against="nobody", won=False, level=0, **match):
    round_ = finished(1, **match)
    return [round_, Score(person.id[:64], person, points, won, round_, 0, against, level)]


def save(store, *rounds):
    """How each of these rounds stands after one batch."""
    report = store.save([job for jobs in rounds for job in jobs])
    return [report.rounds[jobs[0]] for jobs in rounds]


def rows(store, person=ONE, mode="classic", **question):
    return store.read_records(Question(person.id, [mode], **question))["boards"][mode]


def board(store, **question):
    return [(row["name"], row["best"], row["wins"]) for row in rows(store, **question)]


def connect(store):
    """As another program would."""
    return closing(sqlite3.connect(store.records.path, isolation_level=None))


def stored(folder, version):
    """A store whose database is the sample of a released schema."""
    with connect(store := Store(folder)) as db:
        db.executescript((STORED / f"records-{version}.sql").read_text())
    return store
