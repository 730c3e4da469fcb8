"""A data folder that release 1.2 wrote, in which Annie was merged into Ann and Rude forgotten.

Eve made a link before her first round, and played from the other browser, against CPUs.
"""

import json
import resource
import shutil

import pytest

from game import Store, digest_of, verify_replay
from harness import run_game
from records import STORED, connect

SAMPLE = STORED / "folder-1.2"
BROWSERS = json.loads((SAMPLE / "browsers.json").read_text())


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(SAMPLE / "replays", tmp_path / "data" / "replays")
    shutil.copy(STORED / "replay-1.jsonl", tmp_path / "data" / "replays")
    with connect(Store(tmp_path / "data")) as db:
        db.executescript((SAMPLE / "records.sql").read_text())
    return tmp_path / "data"


@pytest.fixture
def server(serve, folder):
    return serve(rules={"ranked_ticks": 10})


def arrival(server, hello, room):
    client = server.join(f"room={room}", **hello, watch=True)
    name = client.expect("people")["here"][0]["name"]
    client.send("records")
    return name, len(client.expect("records")["recent"])


def test_each_browser_is_who_it_was_and_a_programs_name_still_finds_its_person(server):
    found = {name: arrival(server, hello, name) for name, hello in BROWSERS.items()}
    assert found == {
        "Ann": ("Ann", 2),
        "Annie": ("Ann", 2),
        "Bob": ("Bob", 1),
        "Rude": ("", 0),
        "Eve": ("Eve", 2),
    }
    assert arrival(server, {"token": "f" * 20, "name": "Eve"}, "other") == ("Eve", 2)


def test_a_rooms_standings_follow_a_merge_and_each_cpu_has_one(server):
    den, other = (server.join(f"room={room}", watch=True).expect("room") for room in ("den", "y"))
    assert [(each["name"], each["wins"]) for each in den["standings"]] == [("Ann", 1), ("Bob", 0)]
    assert den["standings"][0]["points"] > 9
    assert (len(other["standings"]), other["series"], other["level"]) == (3, 3, "hard")


def test_replays_follow_a_merge_lose_the_forgotten_and_still_verify(server):
    texts = [path.read_text() for path in sorted((server.data / "replays").iterdir())]
    headers = [json.loads(text.partition("\n")[0]) for text in texts]
    names = [[player["name"] for player in header["players"]] for header in headers]
    assert names[:2] + names[-1:] == [["Ann", "Bob"], ["Annie", ""], ["Zoë", "CPU (normal)"]]
    assert headers[0]["voices"][0] == headers[1]["voices"][0]
    assert all(verify_replay(text).tick for text in texts)
    assert "Rude" not in "".join(texts)
    assert b"Rude" not in (server.data / "records.sqlite3").read_bytes()
    host = server.join(host=server.host_key, watch=True)
    host.send("rename", voice=headers[0]["voices"][1], name="Bobby"), host.expect("directory")
    first, second, *_ = sorted(path.name for path in (server.data / "replays").iterdir())
    assert '"Bobby"' in server.get(f"/replays/{first}").text
    assert '"Ann"' in server.get(f"/replays/{second}").text


@pytest.mark.parametrize(("namesake", "stays"), [("Bob", True), ("Robert", False)])
def test_a_replay_with_no_ids_loses_a_forgotten_name_unless_someone_else_has_it(
    server, namesake, stays
):
    old = server.data / "replays" / "20260101-000000-00000000.jsonl"
    old.write_text((STORED / "replay-1.jsonl").read_text().replace("Zoë", "Bob"))
    host = server.join(host=server.host_key, watch=True)
    host.send("directory")
    voices = {each["name"]: each["voice"] for each in host.expect("directory")["people"]}
    host.send("rename", voice=voices["Eve"], name=namesake), host.expect("directory")
    host.send("forget", voice=voices["Bob"]), host.expect("forgotten"), server.stop()
    assert ("Bob" in old.read_text()) == stays


def test_a_name_that_1_2_hid_leaves_replays_with_no_ids_unless_someone_still_has_it(serve, folder):
    with connect(Store(folder)) as db:
        db.execute("INSERT INTO hidden_names VALUES (?)", [digest_of("Bob")])
    for name in ("Bob", "Rude"):
        text = (STORED / "replay-1.jsonl").read_text().replace("Zoë", name)
        (folder / "replays" / name).write_text(text)
    serve().stop()
    assert [name in (folder / "replays" / name).read_text() for name in ("Bob", "Rude")] == [
        True,
        False,
    ]


def test_someone_whom_1_2_forgot_leaves_no_standing_to_their_browser(serve, folder):
    rude = BROWSERS["Rude"]
    with connect(Store(folder)) as db:
        (id,) = db.execute("SELECT id FROM people WHERE forgotten").fetchone()
        (bob,) = db.execute("SELECT id FROM people WHERE name = 'Bob'").fetchone()
        db.execute("UPDATE rooms SET night = replace(night, ?, ?)", [bob, id])
    server = serve()
    server.join("room=elsewhere", **rude)
    assert [each["name"] for each in server.join("room=den").expect("room")["standings"]] == ["Ann"]


def test_an_upgrade_that_fails_stops_the_game_says_why_and_changes_nothing(serve, folder):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    before = (folder / "records.sqlite3").read_bytes()
    run = run_game("--port", 0, "--data", folder, preexec_fn=fill_the_disk)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert "Cannot upgrade" in run.stderr and "disk" in run.stderr
    assert (folder / "records.sqlite3").read_bytes() == before
    assert arrival(serve(), BROWSERS["Ann"], "a") == ("Ann", 2)
