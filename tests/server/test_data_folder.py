"""The data folder among other processes: a second game, a program with a lock, and backups."""

import json
import os
import re
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import PureWindowsPath
from urllib.parse import unquote, urlsplit

import pytest

from game import FolderProblem, Person, Store, read_only_address, take_folder
from harness import NO_GHOSTS, QUICK, ranked, run_game, until
from records import STORED, board, duel, forget, save, stored

SHORT = QUICK | NO_GHOSTS | ranked(1)
ANN, BOB = {"token": "a" * 20, "name": "Ann"}, {"token": "b" * 20, "name": "Bob"}


def ann_beats_bob(server):
    ann, _ = server.join(**ANN), server.join(**BOB)
    ann.expect("round"), ann.send("input", steer="R")
    return ann.result()


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def back_up(source, target):
    return run_game("--data", source, "--backup", target)


def test_a_second_game_on_one_folder_refuses_to_start_until_the_first_is_killed(serve):
    server = serve()
    run = run_game("--port", 0, "--data", server.data)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert f"already running at http://localhost:{server.port} " in run.stderr
    server.process.kill(), server.process.wait(20)
    assert serve().health()


def test_a_game_that_starts_on_locked_records_waits_and_then_has_them_whole(serve):
    server = serve("--seed", 3, rules=SHORT)
    ann_beats_bob(server), server.stop()
    other = sqlite3.connect(server.data / "records.sqlite3", check_same_thread=False)
    other.execute("BEGIN EXCLUSIVE")
    threading.Timer(2.5, other.close).start()
    server = serve(rules=SHORT)
    until(lambda: "Waiting for another program" in server.errors)
    assert server.join(**BOB).expect("room")["standings"][0]["wins"] == 1


@pytest.mark.parametrize(
    "text",
    ["", "[]", '{"pin": ""}', json.dumps({"pin": "", "key": "k" * 22, "host_key": "é" * 22})],
)
def test_damaged_secrets_are_named_and_left_alone(tmp_path, text):
    (tmp_path / "secrets.json").write_text(text)
    run = run_game("--port", 0, "--data", tmp_path)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1) and "secrets.json" in run.stderr
    assert (tmp_path / "secrets.json").read_text() == text


def test_released_secrets_still_admit_and_still_name_the_host(serve, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "secrets.json").write_bytes((STORED / "secrets-1.json").read_bytes())
    kept = json.loads((STORED / "secrets-1.json").read_text())
    server = serve("--pin", kept["pin"])
    assert server.join(f"invite={kept['key']}", host=kept["host_key"]).expect("people")["host"]


def test_a_backup_of_a_running_game_restores_it(serve, tmp_path):
    server = serve("--seed", 3, rules=SHORT)
    result = ann_beats_bob(server)
    runs = [back_up(server.data, tmp_path / "copy") for _ in range(2)]
    assert ["replays: 1." in runs[0].stdout, "replays: 0." in runs[1].stdout] == [True, True]
    logged = rf"(?m)^\d{{4}}-\d\d-\d\d .*classic, 9 to 0 .*{result['replay']}$"
    until(lambda: re.search(logged, server.output))
    restored = serve("--data", tmp_path / "copy", rules=SHORT)
    assert restored.join(**ANN).expect("room")["standings"][0]["wins"] == 1
    assert restored.get(f"/replays/{result['replay']}").status == 200
    assert restored.host_key == server.host_key
    assert (tmp_path / "copy" / "secrets.json").stat().st_mode & 0o077 == 0
    assert "already running" in back_up(server.data, tmp_path / "copy").stderr
    assert "no records" in back_up(tmp_path / "none", tmp_path / "copy").stderr


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_backup_only_reads_and_its_copy_follows_the_source_through_an_upgrade(tmp_path, version):
    (live := tmp_path / "live").mkdir()
    store, copy = stored(live, version), Store(tmp_path / "copy")
    before = contents(live)
    assert back_up(live, copy.folder).returncode == 0
    assert contents(live) == before and not (live / "lock").exists()
    with closing(sqlite3.connect(copy.records.path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (version,)
    save(store, duel(500, 0))
    assert back_up(live, copy.folder).returncode == 0
    assert board(copy)[0] == ("One", 500, 2)


def earlier(copy, name):
    return [path.read_bytes() for path in sorted(copy.glob(f"2*-{name}"))]


@pytest.mark.parametrize("loss", ["emptied", "older", "another game"])
def test_a_backup_keeps_the_database_that_it_replaces_and_that_one_can_be_restored(tmp_path, loss):
    live, copy = Store(tmp_path / "live"), Store(tmp_path / "copy")
    save(live, duel(3, 3))
    older = live.records.path.read_bytes()
    save(live, duel(10, 5))
    assert [back_up(live.folder, copy.folder).returncode for _ in range(2)] == [0, 0]
    assert earlier(copy.folder, "records.sqlite3") == []
    live.records.path.unlink()
    if loss == "older":
        live.records.path.write_bytes(older)
    save(live, *([duel(one=Person(), two=Person())] if loss == "another game" else []))
    assert back_up(live.folder, copy.folder).returncode == 0
    assert board(copy) == board(live)
    (kept,) = earlier(copy.folder, "records.sqlite3")
    copy.records.path.write_bytes(kept)
    assert board(copy)[0] == ("One", 10, 1)


def test_whatever_the_copy_holds_is_kept_under_one_date_and_refuses_nothing(tmp_path):
    save(live := Store(tmp_path / "live"), duel())
    (live.folder / "secrets.json").write_bytes(keys := (STORED / "secrets-1.json").read_bytes())
    (copy := tmp_path / "copy").mkdir()
    names = ("secrets.json", "records.sqlite3", "records.sqlite3-journal")
    for name in names:
        (copy / name).write_text(f"some other {name}")
    assert back_up(live.folder, copy).returncode == 0
    assert [earlier(copy, name) for name in names] == [[f"some other {n}".encode()] for n in names]
    assert len({path.name[:24] for path in copy.glob("2*")}) == 1
    assert (copy / "secrets.json").read_bytes() == keys and board(Store(copy)) == board(live)


def test_a_replay_is_copied_again_whenever_the_two_differ_whatever_their_dates(tmp_path):
    live, copy = Store(tmp_path / "live"), tmp_path / "copy"
    save(live, duel())
    text = (STORED / "replay-1.jsonl").read_bytes()
    (live.replays.folder / "hers.jsonl").write_bytes(text)
    (live.replays.folder / "cut.jsonl").write_bytes(text.replace("Zoë".encode(), b"Max"))
    back_up(live.folder, copy)
    forget(live, Person(name="Zoë")), live.save()
    (copy / "replays" / "cut.jsonl").write_bytes(text[:3000])
    (copy / "replays" / "hers.jsonl").touch()
    assert "replays: 2." in back_up(live.folder, copy).stdout
    assert contents(copy / "replays") == contents(live.replays.folder)


def test_a_replay_that_is_cut_short_in_the_source_leaves_its_copy_whole(tmp_path):
    save(live := Store(tmp_path / "live"), duel())
    back_up(live.folder, tmp_path / "copy")
    whole, [replay] = contents(live.replays.folder), live.replays.files()
    os.truncate(replay, replay.stat().st_size // 2)
    assert "replays: 0." in back_up(live.folder, tmp_path / "copy").stdout
    assert contents(tmp_path / "copy" / "replays") == whole


def test_a_backup_that_fails_names_the_file(tmp_path):
    save(live := Store(tmp_path / "live"), duel())
    (tmp_path / "copy").mkdir()
    (in_the_way := tmp_path / "copy" / "replays").touch()
    assert f"File exists: '{in_the_way}'." in back_up(live.folder, tmp_path / "copy").stderr


def test_a_backup_after_a_kill_in_the_middle_of_a_save_says_what_mends_it(tmp_path):
    save(live := Store(tmp_path / "live"), duel())
    with closing(sqlite3.connect(live.records.path)) as db:
        db.executescript("PRAGMA cache_size = 1; BEGIN; CREATE TABLE t AS SELECT zeroblob(999999)")
        killed = Store(shutil.copytree(live.folder, tmp_path / "killed"))
    assert "Start it once" in back_up(killed.folder, tmp_path / "copy").stderr
    killed.load()
    assert back_up(killed.folder, tmp_path / "copy").returncode == 0


def test_a_replay_that_cannot_be_read_is_named_and_the_rest_are_backed_up(tmp_path):
    save(live := Store(tmp_path / "live?#%41"), duel())
    (live.replays.folder / "bad.jsonl").symlink_to("/proc/self/mem")
    run = back_up(live.folder, tmp_path / "copy")
    assert "bad.jsonl" in run.stderr and "replays: 1." in run.stdout


def test_a_windows_share_is_no_authority_in_the_address_of_its_database():
    path = PureWindowsPath(r"\\nas\games\records.sqlite3")
    address = urlsplit(read_only_address(path))
    assert (address.netloc, unquote(address.path)) == ("", str(path))


def test_a_disk_with_no_locks_is_not_taken_for_another_game(tmp_path, monkeypatch):
    monkeypatch.setattr("game.lock_on", lambda _: None)
    with pytest.raises(FolderProblem, match="cannot lock files"):
        take_folder(tmp_path)
    assert not list(tmp_path.iterdir())


def test_every_option_that_takes_a_path_reads_a_tilde_alike(tmp_path):
    save(Store(tmp_path / "live"), duel())
    (tmp_path / "r.jsonl").write_bytes((STORED / "replay-1.jsonl").read_bytes())
    (elsewhere := tmp_path / "elsewhere").mkdir()
    at_home = {"env": os.environ | {"HOME": str(tmp_path)}, "cwd": elsewhere}
    assert run_game("--data=~/live", "--backup=~/copy", **at_home).returncode == 0
    assert run_game("--verify=~/r.jsonl", **at_home).returncode == 0
    assert (tmp_path / "copy" / "records.sqlite3").exists() and not list(elsewhere.iterdir())
