"""Every way that saving can fail."""

import gc
import os
import random
import resource
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from game import FolderProblem, Person, Question, Store, StoredRoom, encode, keeping_room
from records import ONE, board, connect, duel, kept, people_in, save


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
    monkeypatch.setattr("game.LOCK_WAIT_SECONDS", 0)
    with tempfile.TemporaryDirectory() as folder:
        store, one = Store(Path(folder)), replace(ONE)
        save(store, duel())
        before = store.records.path.read_bytes()
        with obstacle(store.records.path):
            save(store, duel(99, one=one))
            one.name = "Later"
            assert "Records are not being saved" in store.save([kept(one)]).problem
        assert store.records.path.read_bytes() == before
        assert not list(store.replays.folder.glob("*.part"))
        report = store.save()
        (saved,) = report.rounds.values()
        assert (saved.bests, report.problem, store.backlog) == ([99, 5], "", 0)
        assert board(store)[0] == ("Later", 99, 2)
        assert store.replays.read(saved.replay) == b"replay"


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_result_that_is_called_saved_is_in_the_file_itself(tmp_path, monkeypatch, journal):
    """A database that the last release wrote is in WAL mode, which only its sole user can end."""
    monkeypatch.setattr("game.LOCK_WAIT_SECONDS", 0)
    store, moved = Store(tmp_path / "data"), Store(tmp_path)
    store.save()
    with connect(store) as other:
        other.execute(f"PRAGMA journal_mode = {journal}")
        other.execute("SELECT * FROM people").fetchall()
        problems = [store.save(duel(points, 0)).problem for points in (1, 2, 3)]
        moved.records.path.write_bytes(store.records.path.read_bytes())
    assert board(moved) == ([] if any(problems) else [("One", 3, 3)])
    assert any(problems) == (journal == "WAL")
    assert (store.save().problem, board(store)) == ("", [("One", 3, 3)])


def test_whatever_bit_is_flipped_replays_are_saved_and_nothing_is_raised(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    save(store := Store(tmp_path), duel(), duel(mode="daily"))
    sound, rng, outcomes = store.records.path.read_bytes(), random.Random(1), set()
    in_use = [at for at, byte in enumerate(sound) if byte]
    for at, bit in [
        (sound.index(b"One"), 7),
        *((rng.choice(in_use), rng.randrange(8)) for _ in range(300)),
    ]:
        store = Store(tmp_path)
        store.records.path.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << bit]) + sound[at + 1 :])
        people = [person.name for person, _ in store.load().people]
        report = store.save(duel(99))
        (saved,) = report.rounds.values()
        assert saved.replay and (saved.bests[0] is not None or report.problem), (at, bit)
        encode([people, report.problem, saved, store.read_records(Question(ONE.id))]).encode()
        outcomes.add(bool(report.problem))
    assert outcomes == {False, True}


def test_a_damaged_name_is_reported_and_its_person_plays_on(tmp_path, caplog):
    save(store := Store(tmp_path), duel())
    store.records.path.write_bytes(store.records.path.read_bytes().replace(b"One", b"\xcfne"))
    store = Store(tmp_path)
    (one, _), _ = store.load().people
    assert "1 stored names are damaged" in caplog.text
    assert (save(store, duel(99, one=one))[0].bests, board(store)[0]) == (
        [99, 5],
        ("\ufffdne", 99, 2),
    )


def test_a_dangling_link_among_the_replays_does_no_harm(tmp_path):
    (tmp_path / "replays").mkdir()
    (tmp_path / "replays" / "link").symlink_to("nowhere")
    assert Store(tmp_path).save(duel()).problem == ""


@pytest.mark.parametrize("files, words", [(8, ""), (9, "holds 90 %"), (10, "is at its limit")])
def test_the_host_is_told_at_the_start_of_a_replays_folder_that_is_nearly_full(
    tmp_path, monkeypatch, caplog, files, words
):
    monkeypatch.setattr("game.MAX_REPLAYS_BYTES", 10 * 4096)
    (tmp_path / "replays").mkdir()
    for number in range(files):
        (tmp_path / "replays" / str(number)).touch()
    store = Store(tmp_path)
    assert bool(store.save().problem) == bool(store.save().problem) == (files == 10)
    assert words in caplog.text and len(caplog.records) == bool(words)


def sql(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as db:
            db.execute(statement)

    return change


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (sql("PRAGMA user_version = 6"), "newer version"),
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
        report = store.save(duel(99))
        store.read_records(Question())
    assert any(word in report.problem for word in cause.split("|"))
    assert store.records.path.read_bytes() == before
    assert all(each.replay for each in report.rounds.values()) and len(caplog.records) == 1


def test_at_the_size_limit_only_what_does_not_fit_waits_and_the_remedy_works(tmp_path, monkeypatch):
    monkeypatch.setattr("game.MAX_DATABASE_BYTES", 140_000)
    store = Store(tmp_path)
    crowd = [duel(one=Person(f"{n:064}", picture="A" * 4096)) for n in range(14)]
    *_, regular = save(store, duel(), *crowd, duel(77, 66))
    assert store.backlog and regular.bests == [77, 66]
    assert "records.sqlite3 is at its limit of 0 MB; move it away" in store.save().problem
    while store.backlog:
        store.records.path.rename(tmp_path / f"older-{store.backlog}")
        store.save()
    assert (crowd[-1][0].bests, store.save().problem) == ([10, 5], "")
    assert f"{13:064}" in people_in(store).by_id


def test_past_the_size_limit_replays_wait_and_nothing_is_deleted(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("game.MAX_REPLAYS_BYTES", 8000)
    store = Store(tmp_path)
    saved = [save(store, duel())[0] for _ in range(3)]
    assert [bool(each.replay) for each in saved] == [True, True, False]
    assert len(list(store.replays.folder.iterdir())) == 2
    assert "Replays are not being saved" in caplog.text
    (store.replays.folder / saved[0].replay).unlink()
    assert [bool(each.replay) for each in store.save().rounds.values()] == [True]


def test_what_waits_is_bounded(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("game.MAX_UNSAVED", 6)
    store = Store(tmp_path / "file" / "data")
    (tmp_path / "file").touch()
    store.save([kept(ONE)] * 9 + duel(1, 0))
    assert "given up" not in caplog.text
    save(store, duel(2, 0), duel(3, 0))
    assert (store.backlog, caplog.text.count("given up")) == (6 + 3, 2)


def test_the_host_is_told_once_of_a_database_that_is_nearly_full(tmp_path, monkeypatch, caplog):
    save(store := Store(tmp_path), duel())
    assert not caplog.records
    monkeypatch.setattr("game.MAX_DATABASE_BYTES", int(store.records.path.stat().st_size / 0.95))
    store.save(), store.save()
    assert ["records.sqlite3 holds 9" in record.getMessage() for record in caplog.records] == [True]


def test_a_save_neither_measures_the_replays_nor_checks_the_database_again(tmp_path, monkeypatch):
    monkeypatch.setattr("game.MAX_REPLAYS_BYTES", 100 * 4096)
    save(store := Store(tmp_path), *(duel() for _ in range(95)))
    monkeypatch.setattr("game.check_for_damage", None), monkeypatch.setattr("os.scandir", None)
    assert [store.save(duel()).problem for _ in range(2)] == ["", ""]


def test_records_that_could_not_be_read_at_the_start_are_never_written_over(tmp_path):
    save(store := Store(tmp_path), duel())
    store.save([keeping_room("main", StoredRoom("standings", True))])
    sound = store.records.path.read_bytes()
    store.records.path.write_text("not a database, but a letter")
    store = Store(tmp_path)
    assert not any(store.load())
    store.records.path.write_bytes(sound)
    problem = store.save([keeping_room("main", StoredRoom("blank", False))]).problem
    assert "restart the game" in problem and store.records.path.read_bytes() == sound
    store.records.path.unlink()
    assert store.save().problem == ""


def test_one_store_has_a_folder_at_a_time(tmp_path):
    first, second = Store(tmp_path), Store(tmp_path)
    first.take_folder()
    with pytest.raises(FolderProblem, match="already running"):
        second.take_folder()
    del first
    gc.collect()
    second.take_folder()
