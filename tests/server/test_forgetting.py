"""Forgetting either fails and says so, or is stored and then finishes, whatever happens."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from game import Person, Store
from harness import until
from records import STORED, connect, duel, forget, save

ZOE = Person("a" * 64, "Zoë")
REPLAY = (STORED / "replay-1.jsonl").read_text()  # Zoë against the CPU, with no ids


@pytest.fixture
def store(tmp_path):
    save(store := Store(tmp_path / "data"), duel(one=ZOE))
    for number in range(5):
        (store.replays.folder / f"20261231-000000-0000000{number}.jsonl").write_text(REPLAY)
    return store


def files_that_name_her(store):
    files = (path for path in store.folder.rglob("*") if path.suffix in (".jsonl", ".sqlite3"))
    return sum(ZOE.name.encode() in path.read_bytes() for path in files)


def host_of(server):
    return server.join(host=server.host_key, watch=True)


def is_listed(host):
    host.send("directory")
    return ZOE.name in str(host.expect("directory"))


def test_a_sweep_that_is_killed_goes_on_at_the_next_start(serve, store):
    server = serve(fault="crash_while_sweeping")
    host_of(server).send("forget", voice=ZOE.public_id)
    assert server.process.wait(20) == 9 and files_that_name_her(store) >= 4
    server = serve(limits={"SWEPT_AT_ONCE": 2})
    assert not is_listed(host_of(server))
    until(lambda: not files_that_name_her(store)), server.stop()
    assert not store.load().sweeps


def test_until_the_sweep_is_done_a_replay_is_served_without_the_name(store):
    forget(store, ZOE)
    (again := Store(store.folder)).load()
    assert files_that_name_her(store) == 5
    assert ZOE.name.encode() not in again.read_replay("20261231-000000-00000000.jsonl")


def test_a_forget_that_cannot_be_stored_tells_the_host_and_nobody_else(serve, store):
    server = serve()
    host, other = host_of(server), server.join(watch=True)
    with closing(sqlite3.connect(store.records.path)) as db:
        db.execute("BEGIN EXCLUSIVE")
        host.send("forget", voice=ZOE.public_id)
        assert host.expect("error")["message"] == "They were not forgotten: database is locked."
    assert is_listed(host) and files_that_name_her(store) == 6
    server.stop()
    assert "forgotten" not in [message["type"] for message in other.inbox.queue]


def test_a_double_click_forgets_one_person(serve, store):
    host = host_of(serve())
    host.send("forget", voice=ZOE.public_id), host.send("forget", voice=ZOE.public_id)
    host.expect("forgotten")
    assert "no such person" in host.expect("error")["message"]
    with connect(store) as db:
        assert db.execute("SELECT count(*) FROM heirs").fetchone() == (1,)


def test_a_file_that_cannot_be_read_is_skipped_and_named_once(store, caplog):
    (store.replays.folder / "bad.jsonl").symlink_to(Path("/proc/self/mem"))  # root fails too
    for person in (ZOE, Person(name="Another")):
        forget(store, person)
        assert store.save().problem == ""
    (store.replays.folder / "bad.jsonl").unlink()
    assert caplog.text.count("bad.jsonl") == 1
    assert not files_that_name_her(store) and not store.load().sweeps


def test_a_cpu_keeps_its_name_when_a_namesake_is_forgotten(store):
    path = store.replays.folder / "20261231-000000-00000000.jsonl"
    path.write_text(REPLAY.replace("Zoë", "CPU (normal)"))
    forget(store, Person(name="CPU (normal)")), store.save()
    players = json.loads(path.read_text().partition("\n")[0])["players"]
    assert [player["name"] for player in players] == ["", "CPU (normal)"]


def test_a_sweep_waits_for_a_replays_folder_that_is_unplugged(store, tmp_path):
    disk = store.replays.folder.rename(tmp_path / "disk")
    store.replays.folder.symlink_to(disk), disk.rename(tmp_path / "away")
    forget(store, ZOE)
    assert "Older replays" in store.save().problem and store.load().sweeps
    (tmp_path / "away").rename(disk)
    assert store.save().problem == ""
    assert not any(ZOE.name in path.read_text() for path in disk.iterdir())
