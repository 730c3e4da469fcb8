"""Whatever is large goes in compressed parts, which take turns in a tunnel."""

import gzip
from urllib.request import ProxyHandler, build_opener

import pytest

import game
from harness import QUICK
from rooms import record

HLE = ("--url", "https://a.hle.world")
STYLE = f"{game.FILES_PATH}/style?part=0"


def parts_of(url):
    parts, count = [], 1
    while len(parts) < count:
        with build_opener(ProxyHandler({})).open(f"{url}?part={len(parts)}") as reply:
            assert "Content-Encoding" not in reply.headers  # hle would undo it
            parts.append(reply.read())
            count = int(reply.headers["Parts"])
    return parts


def test_the_page_is_small_and_the_rest_comes_in_parts_that_a_browser_keeps(serve):
    server = serve(*HLE)
    assert len(server.get("/").text) < 15_000
    for path, text in game.PAGE_FILES.items():
        parts = parts_of(server.url + path)
        assert max(map(len, parts)) < 40_000
        assert gzip.decompress(b"".join(parts)).decode() == text
        assert "immutable" in server.get(path).headers["Cache-Control"]


def test_a_long_replay_comes_in_parts_to_a_page_and_whole_to_a_program(serve):
    server, name, replay = serve(limits={"PART_LINES": 100}), game.new_replay_name(), record(1)
    (server.data / "replays" / name).write_text(replay)
    parts = parts_of(f"{server.url}/replays/{name}")
    assert len(parts) == 4 and gzip.decompress(b"".join(parts)).decode() == replay
    assert server.get(f"/replays/{name}").text == replay
    assert "a number" in server.get(f"/replays/{name}?part=-1").text


@pytest.mark.parametrize(("options", "status"), [(HLE, 429), ((), 200)])
def test_downloads_take_turns_only_behind_hle_and_while_a_round_is_live(serve, options, status):
    server = serve(*options, rules=QUICK, limits={"TUNNEL_BULK_RATE": (0, 100)})

    def statuses():
        return [server.get(STYLE, method="HEAD").status for _ in range(2)]

    assert statuses() == [200, 200]
    server.join(), server.join().expect("frame")
    assert statuses() == [200, status]
    assert server.get("/").status == 200  # a reload never waits
