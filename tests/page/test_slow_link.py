"""At 128 kbit/s and 250 ms, nothing that the page offers costs a seat."""

import json

from game import PAGE_SCRIPT, SECOND
from harness import QUICK, until
from proxy import Proxy
from records import fill_the_boards


def test_records_and_a_reload_in_a_duel(serve, visit, tmp_path):
    fill_the_boards(tmp_path / "data")
    server = serve(rules=QUICK)
    with Proxy(server.port, 250, kbit_per_s=128) as network:
        rival, tab = server.join(), visit(network.url)
        assert network.carried["down"] < len(PAGE_SCRIPT) / 2
        tab.duel()
        tab.click("Options", "Records")
        tab.sees("P27")
        before = network.carried["down"]
        tab.page.reload()
        tab.label("Time left").wait_for()
        assert network.carried["down"] - before < 20_000
        tab.wait_ticks(10)
        rival.send("leave")
        assert rival.result()["winner"] == 1


def test_a_name_that_is_corrected_before_the_answer_comes_is_kept(serve, visit):
    server = serve()
    with Proxy(server.port, 1500) as network:
        watcher, tab = server.join(watch=True), visit(network.url)
        tab.call_me("Bo"), tab.call_me("Bob")
        watcher.expect("room", lambda room: room["people"][0]["name"] == "Bob")


def test_a_busy_room_costs_each_visitor_under_2500_bytes_a_second(serve):
    server = serve(rules=QUICK)
    crowd = [server.join(name=f"{number:020}") for number in range(127)]
    watcher = server.join()
    until(lambda: watcher.frames)
    watcher.expect("frame", tick=watcher.frames[-1][0] + 1)
    heard, ticks, at_views = 0, 0, []
    while len(at_views) < 3:  # from one view of the room to another, as they are large and rare
        message = watcher.inbox.get(timeout=20)
        heard += len(json.dumps(message.get("frame", message), separators=(",", ":"))) + 4
        if message["type"] == "room" and ticks > 5 * SECOND:  # past the first burst of chat
            at_views.append((heard, ticks))
        if message["type"] == "frame":
            ticks, fidget = ticks + 1, crowd[20 + ticks % 100]
            fidget.send("queue" if ticks // 100 % 2 else "leave")
            fidget.send("chat", text="x" * 100)
    (before, began), _, (after, ended) = at_views
    assert (after - before) / (ended - began) * SECOND < 2500
