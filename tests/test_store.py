"""Records and replays on disk, and every way that saving can fail."""

import os
import resource
import signal
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from game import FinishedRound, Profile, Score, Store
from rooms import finish, room_with

ONE, TWO = Profile("a" * 64, "One"), Profile("b" * 64, "Robert'); DROP --")
SHORT_STANDARD_ROUND = "game.ROUND_TICKS = 10"


def duel(first=10, second=5, mode="classic", one=ONE):
    scores = [Score(one, first, first > second), Score(TWO, second, second > first)]
    return FinishedRound(mode, scores, [b"replay"])


def board(store, mode="classic", key=""):
    return [(row["name"], row["best"], row["wins"]) for row in store.leaderboards(key)[0][mode]]


def test_bests_and_wins_are_kept_for_each_mode(tmp_path):
    receipts = Store(tmp_path).save([duel(10, 5), duel(7, 30), duel(1, 0, "tag")])
    assert [receipt.bests for receipt in receipts] == [[10, 5], [10, 30], [1, 0]]
    store = Store(tmp_path)
    assert board(store) == [(TWO.name, 30, 1), ("One", 10, 1)]
    assert (board(store, "tag"), board(store, "cursed")) == ([("One", 1, 1)], [])
    best_rounds = [row["replay"] for row in store.leaderboards("")[0]["classic"]]
    assert best_rounds == [receipts[1].replay, receipts[0].replay]


def test_the_board_is_the_top_ten_and_your_own_row_and_follows_a_rename(tmp_path):
    store = Store(tmp_path)
    store.save([duel(100 + n, one=Profile(f"key{n}")) for n in range(15)])
    store.save([], [Profile(TWO.key, "Renamed")])
    rows = store.leaderboards(TWO.key)[0]["classic"]
    assert [row["rank"] for row in rows] == [*range(1, 11), 16]
    assert (rows[-1]["name"], rows[-1]["you"]) == ("Renamed", 1)
    assert "key" not in rows[0]


@pytest.mark.parametrize(
    "length, same_profile, expected",
    [(900, False, [True, False]), (900, True, [False] * 2), (50, False, [])],
)
def test_only_standard_rounds_count_and_beating_yourself_is_no_win(length, same_profile, expected):
    room, one, two = room_with(2, length)
    two.profile = one.profile if same_profile else two.profile
    result = finish(room, (9, 3))
    scores = room.contest.scores_to_record(result)
    assert [score.won for score in scores] == expected


def test_a_released_database_still_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "records.sqlite3")) as db:
        db.executescript((Path(__file__).parent / "stored" / "records-1.sql").read_text())
    store = Store(tmp_path)
    assert board(store) == [("Zoë", 412, 1), ("Greedy", 305, 0)]
    assert store.save([duel()])[0].bests == [412, 305]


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
def test_a_store_that_cannot_be_written_says_so_stays_untouched_and_recovers(obstacle, monkeypatch):
    monkeypatch.setattr("game.log.disabled", True)  # with a full disk, logging would fail too
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        store.save([duel()])
        before = store.records.path.read_bytes()
        with obstacle(store.records.path):
            (receipt,) = store.save([duel(99)])
        assert "Records are not being saved" in receipt.problem
        assert store.records.path.read_bytes() == before
        assert not list(store.replays.folder.glob("*.part"))
        assert store.save([duel(50)])[0][::2] == ([50, 5], "")


def sql(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as db:
            db.execute(statement)

    return change


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (sql("PRAGMA user_version = 2"), "newer version"),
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
    store.save([duel()])
    spoil(store.records.path)
    before = store.records.path.read_bytes()
    for _ in range(2):
        (receipt,) = store.save([duel(99)])
        store.leaderboards("")
    assert any(word in receipt.problem for word in cause.split("|"))
    assert store.records.path.read_bytes() == before
    assert receipt.replay and len(caplog.records) == 1


def test_the_database_has_a_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("game.MAX_DATABASE_BYTES", 40_000)
    crowd = [duel(one=Profile(f"key{n}", picture="A" * 4096)) for n in range(20)]
    assert "full" in Store(tmp_path).save(crowd)[0].problem


def test_past_the_size_limit_recording_stops_and_nothing_is_deleted(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("game.MAX_REPLAYS_BYTES", 8000)
    store = Store(tmp_path)
    receipts = store.save([duel()] * 3)
    assert [bool(receipt.replay) for receipt in receipts] == [True, True, False]
    assert len(list(store.replays.folder.iterdir())) == 2
    assert "Replays are not being saved" in caplog.text
    (store.replays.folder / receipts[0].replay).unlink()
    assert store.save([duel()])[0].replay


def test_a_crash_while_writing_leaves_no_file_under_a_final_name(serve):
    server = serve("--round-seconds", 1, patch="import os; os.fsync = lambda _: os._exit(9)")
    server.join().send("solo")
    assert server.process.wait(20) == 9
    assert [path.suffix for path in (server.data / "replays").iterdir()] == [".part"]


def test_a_result_that_was_shown_survives_kill_9(serve):
    slow_disk = "import os, time; os.fsync = lambda _: time.sleep(0.7)"
    server = serve(patch=f"{SHORT_STANDARD_ROUND}; {slow_disk}")
    player = server.join(token="t" * 20)
    player.send("solo")
    player.expect("round")
    player.send("input", steer="R")
    result = player.result()
    server.stop(signal.SIGKILL)
    again = serve()
    player = again.join(token="t" * 20)
    player.send("records")
    (row,) = player.expect("records")["boards"]["classic"]
    assert row["best"] == result["scores"][0] > 0
    assert again.get(f"/replays/{row['replay']}").status == 200


def test_ticks_go_on_while_a_write_hangs(serve):
    server = serve(
        "--round-seconds", 1, patch="import os, time; os.fsync = lambda _: time.sleep(6)"
    )
    player = server.join()
    player.send("solo")
    assert "not saved yet" in player.result()["problem"]
    assert player.result()["replay"]


def test_the_game_plays_and_says_so_when_it_cannot_save(serve, tmp_path):
    (tmp_path / "data").write_text("a file where the folder should be")
    server = serve(patch=SHORT_STANDARD_ROUND)
    player = server.join(token="t" * 20)
    assert "not being saved" in player.expect("room")["problem"]
    player.send("solo")
    assert "not being saved" in player.result()["problem"]
    assert "not being saved" in server.errors
