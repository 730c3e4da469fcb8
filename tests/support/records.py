"""Rounds for a Store to save, and what it then holds."""

import base64
import random
import sqlite3
from contextlib import closing
from pathlib import Path

from game import (
    FinishedRound,
    Match,
    People,
    Person,
    Question,
    Rules,
    Score,
    Store,
    Sweep,
    digest_of,
    keeping,
    records_view,
)

STORED = Path(__file__).parents[1] / "stored"
ONE, TWO = Person("a" * 64, "One"), Person("b" * 64, "Robert'); DROP --")


def finished(seats, mode="classic", seed=1, seconds=90):
    match = Match(seed, mode, rules=Rules(round_ticks=10 * seconds))
    return FinishedRound("main", match, b"replay", bests=[None] * seats)


def kept(person):
    return keeping(person, [person.id[:64]])


def scored(person, points, won, round_, seat, *more):
    ranked = round_.match.rules.round_ticks == Rules.round_ticks
    return [kept(person), Score(person.id, points, won, round_, seat, *more, ranked=ranked)]


def duel(first=10, second=5, one=ONE, two=TWO, **match):
    """The jobs for one round."""
    round_ = finished(2, **match)
    ones = scored(one, first, first > second, round_, 0)
    return [round_, *ones, *scored(two, second, second > first, round_, 1)]


def alone(person, points, against="nobody", won=False, level=0, **match):
    round_ = finished(1, **match)
    return [round_, *scored(person, points, won, round_, 0, against, level)]


def save(store, *rounds):
    """How each of these rounds stands after one batch."""
    report = store.save([job for jobs in rounds for job in jobs])
    return [report.rounds[jobs[0]] for jobs in rounds]


def forget(store, person):
    store.forget(person.id, "heir", Sweep(person.public_id, digest_of(person.name)))


def people_in(store):
    """As a game that started on its folder would know them."""
    people, stored = People(lambda _: None), Store(store.folder).load()
    for person, keys in stored.people:
        people.add(person, keys)
    people.heirs = dict(stored.heirs)
    return people


def rows(store, person=ONE, mode="classic", **question):
    records = store.read_records(Question(person.id, [mode], **question))
    return records_view(records, people_in(store))["boards"][mode]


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


def fill_the_boards(folder):
    """Ten rows for each mode, with pictures that do not compress."""
    rng, jobs = random.Random(1), []
    for number in range(30):
        picture = base64.b64encode(rng.randbytes(3072)).decode()
        mode = ("classic", "tag", "cursed")[number % 3]
        jobs += alone(Person(f"{number:064}", f"P{number}", picture), 9, "people", mode=mode)
    Store(folder).save(jobs)
