"""Records and replays on disk, and every way that saving can fail."""

import json
import os
import resource
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from game import GROUPS, FinishedRound, Match, Profile, ProfileSeen, Score, Store
from harness import Server

STORED = Path(__file__).parents[1] / "stored"
ONE, TWO = Profile("a" * 64, "One"), Profile("b" * 64, "Robert'); DROP --")


def duel(first=10, second=5, mode="classic", one=ONE, two=TWO):
    """The jobs for one round."""
    finished = FinishedRound("main", Match(1, mode), b"replay", bests=[None, None])
    scores = [(one, first, first > second), (two, second, second > first)]
    return [finished, *(Score(*score, finished, seat) for seat, score in enumerate(scores))]


def save(store, *rounds):
    """How each of these rounds stands after one batch."""
    report = store.save([job for jobs in rounds for job in jobs])
    return [report[jobs[0]] for jobs in rounds]


def rows(store, profile=ONE, mode="classic", group="all"):
    return store.read_records(profile, group=group)["boards"][mode]


def board(store, mode="classic", group="all"):
    return [(row["name"], row["best"], row["wins"]) for row in rows(store, ONE, mode, group)]


def test_bests_and_wins_are_kept_for_each_mode(tmp_path):
    saved = save(Store(tmp_path), duel(10, 5), duel(7, 30), duel(1, 0, "tag"))
    assert [each.bests for each in saved] == [[10, 5], [10, 30], [1, 0]]
    store = Store(tmp_path)
    assert board(store) == [(TWO.name, 30, 1), ("One", 10, 1)]
    assert (board(store, "tag"), board(store, "cursed")) == ([("One", 1, 1)], [])
    assert [row["replay"] for row in rows(store)] == [saved[1].replay, saved[0].replay]


def test_the_board_is_the_top_ten_and_your_own_row_and_follows_a_rename(tmp_path):
    store, renamed = Store(tmp_path), replace(TWO, name="Renamed", picture="AAAA")
    save(store, *(duel(100 + n, one=Profile(f"{n:064}")) for n in range(15)))
    store.save([ProfileSeen(renamed)])
    *top, own = rows(store, renamed)
    assert [row["rank"] for row in top] == [*range(1, 11)]
    assert (own["rank"], own["name"], own["picture"], own["you"]) == (16, "Renamed", "AAAA", 1)
    assert "key" not in own


def test_two_names_in_one_browser_keep_their_own_scores_from_then_on(tmp_path):
    store, bob = Store(tmp_path), replace(ONE, name="Bob")
    save(store, duel(50, 0))
    store.save([ProfileSeen(bob, former_name="One", names_in_use={"One"})])
    store.save([ProfileSeen(bob)])  # alone, another day
    save(store, duel(20, 0, one=bob))
    store.save([ProfileSeen(replace(bob, name="Rob"), former_name="Bob")])
    store.save([ProfileSeen(replace(bob, name="Cy"))])
    assert board(store) == [("One", 50, 1), ("Rob", 20, 1)]
    assert [row["you"] for row in rows(store)] == [1, 0]


def alone(profile, points, against="nobody", won=False, mode="classic", seed=1, ranked=True):
    finished = FinishedRound("main", Match(seed, mode), b"replay", bests=[None] * ranked)
    return [finished, Score(profile, points, won, finished, 0, against)]


def test_solo_scores_scores_against_people_and_bots_are_ranked_apart(tmp_path):
    store, bot = Store(tmp_path), Profile("c" * 64, "Bot", bot=True)
    cpu_wins = [alone(ONE, 30, level, won=True) for level in ("easy", "easy", "hard")]
    save(store, duel(10, 0), alone(ONE, 50), alone(bot, 99), *cpu_wins)
    assert {group: board(store, group=group) for group in GROUPS} == {
        "all": [("Bot", 99, 0), ("One", 50, 1)],
        "solo": [("One", 50, 0)],
        "people": [("One", 10, 1)],
        "cpu": [("One", 30, 3)],
        "bots": [("Bot", 99, 0)],
    }
    assert store.read_records(ONE)["cpu_wins"] == {"easy": 2, "hard": 1}


def test_each_day_has_its_own_board(tmp_path):
    store = Store(tmp_path)
    save(
        store,
        alone(ONE, 7, mode="daily", seed=20261230),
        alone(ONE, 3, mode="daily", seed=20261231),
    )
    boards = [
        store.read_records(ONE, day=day)["boards"]["daily"] for day in (20261230, 20261231, 1)
    ]
    assert [[row["best"] for row in rows] for rows in boards] == [[7], [3], []]


def test_the_last_20_rounds_are_listed_whatever_their_length(tmp_path):
    store = Store(tmp_path)
    *_, last = save(
        store, *(alone(ONE, points, ranked=False) for points in range(25)), duel(one=TWO)
    )[:-1]
    recent = store.read_records(ONE)["recent"]
    assert [row["points"] for row in recent] == list(range(24, 4, -1))
    assert (recent[0]["replay"], board(store, group="solo")) == (last.replay, [])


def stored(folder, version):
    with closing(sqlite3.connect(folder / "records.sqlite3")) as db:
        db.executescript((STORED / f"records-{version}.sql").read_text())
    return Store(folder)


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_database_comes_through_whole(tmp_path, version):
    store = stored(tmp_path, version)
    store.save()
    assert board(store) == [("Zoë", 412, 1), ("Greedy", 305, 0)]
    assert {row["replay"] for row in rows(store)} == {"20261231-045120-f2c0e5e1.jsonl"}
    zoe, greedy = replace(ONE, name="Zoë"), replace(TWO, name="Greedy")
    assert save(store, duel(one=zoe, two=greedy))[0].bests == [412, 305]


@pytest.mark.parametrize(
    "names, group",
    [(["Zoë"], "solo"), (["Zoë", "CPU (hard)"], "cpu"), (["Zoë", "Greedy"], "people")],
)
def test_a_version_1_best_goes_where_its_replay_says_and_wins_stay_with_people(
    tmp_path, names, group
):
    store = stored(tmp_path, 1)
    header = {"players": [{"name": name, "bot": name != "Zoë"} for name in names]}
    store.replays.add("20261231-045120-f2c0e5e1.jsonl", json.dumps(header).encode())
    store.save()
    assert board(store, group=group)[0][:2] == ("Zoë", 412)
    assert (board(store, group="people")[0][2], board(store)[0]) == (1, ("Zoë", 412, 1))


def test_a_crash_in_the_migration_leaves_version_1_whole(tmp_path):
    store = stored(tmp_path, 1)
    with pytest.raises(AssertionError):
        Server(tmp_path, fault="crash_while_migrating")
    with closing(sqlite3.connect(store.records.path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
        assert db.execute("SELECT sum(best) FROM records").fetchone() == (717,)
    store.save()
    assert board(store) == [("Zoë", 412, 1), ("Greedy", 305, 0)]


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def read_only(path):
    path.parent.chmod(0o555), path.chmod(0o444)
    user = os.geteuid()
    os.seteuid(user or 65534)  # root may write anywhere
    try:
        yield
    finally:
        os.seteuid(user)
        path.parent.chmod(0o700)


@contextmanager
def full(path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("obstacle", [locked, read_only, full])
def test_a_store_that_cannot_be_written_says_so_and_loses_nothing(obstacle, monkeypatch):
    monkeypatch.setattr("game.log.disabled", True)  # with a full disk, logging would fail too
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        save(store, duel())
        before = store.records.path.read_bytes()
        with obstacle(store.records.path):
            (saved,) = save(store, duel(99))
            store.save([ProfileSeen(replace(ONE, name="Later"), "One")])
        assert "Records are not being saved" in saved.problem
        assert store.records.path.read_bytes() == before
        assert not list(store.replays.folder.glob("*.part"))
        (saved,) = store.save().values()
        assert (saved.bests, saved.problem, store.backlog) == ([99, 5], "", 0)
        assert board(store)[0] == ("Later", 99, 2)
        assert store.replays.read(saved.replay) == b"replay"


def test_a_reader_blocks_no_save(tmp_path):
    store = Store(tmp_path)
    store.save()
    with closing(sqlite3.connect(store.records.path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM profiles").fetchall()
        assert save(store, duel())[0][::2] == ([10, 5], "")


def sql(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as db:
            db.execute(statement)

    return change


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (sql("PRAGMA user_version = 3"), "newer version"),
        (sql("PRAGMA user_version = 0"), "other program"),
        (lambda path: path.write_text("not a database, but a letter"), "not a database"),
        (
            lambda path: path.write_bytes(path.read_bytes()[:-4096] + b"\xff" * 4096),
            "damaged|malformed",
        ),
    ],
)
def test_a_file_that_cannot_be_used_is_left_alone(tmp_path, spoil, cause, caplog):
    store = Store(tmp_path)
    save(store, duel())
    spoil(store.records.path)
    before = store.records.path.read_bytes()
    for _ in range(2):
        (saved,) = save(store, duel(99))
        store.read_records(ONE)
    assert any(word in saved.problem for word in cause.split("|"))
    assert store.records.path.read_bytes() == before
    assert saved.replay and len(caplog.records) == 1


def test_at_the_size_limit_only_what_does_not_fit_waits_and_the_remedy_works(tmp_path, monkeypatch):
    monkeypatch.setattr("game.MAX_DATABASE_BYTES", 80_000)
    store = Store(tmp_path)
    crowd = [duel(one=Profile(f"{n:064}", picture="A" * 4096)) for n in range(20)]
    *_, last, regular = save(store, duel(), *crowd, duel(77, 66))
    assert (last.bests, regular.bests) == ([None, 5], [77, 66])
    assert "records.sqlite3 is at its limit of 0 MB; move it away" in last.problem
    while store.backlog:
        store.records.path.rename(tmp_path / f"older-{store.backlog}")
        store.save()
    assert (crowd[-1][0].bests, store.problem) == ([10, 5], "")


def test_past_the_size_limit_replays_wait_and_nothing_is_deleted(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("game.MAX_REPLAYS_BYTES", 8000)
    store = Store(tmp_path)
    saved = [save(store, duel())[0] for _ in range(3)]
    assert [bool(each.replay) for each in saved] == [True, True, False]
    assert len(list(store.replays.folder.iterdir())) == 2
    assert "Replays are not being saved" in caplog.text
    (store.replays.folder / saved[0].replay).unlink()
    assert [bool(each.replay) for each in store.save().values()] == [True]


def test_what_waits_is_bounded_and_scores_outlast_profiles(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("game.MAX_UNSAVED", 4)
    store = Store(tmp_path / "file" / "data")
    (tmp_path / "file").touch()
    store.save([ProfileSeen(ONE)] * 9 + duel(1, 0) + duel(2, 0))
    assert "given up" not in caplog.text
    save(store, duel(3, 0))
    assert (store.backlog, caplog.text.count("given up")) == (4 + 3, 2)
