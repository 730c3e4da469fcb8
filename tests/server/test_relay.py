"""Who is told of a steer before its tick."""

from harness import NO_GHOSTS, QUICK

RULES = QUICK | NO_GHOSTS


def steers_until(client, tick):
    heard = []
    while (message := client.inbox.get(timeout=20)).get("tick", 0) < tick:
        heard += [message["of"]] if message["type"] == "steer" else []
    return heard


def test_only_changes_are_relayed_and_only_between_the_people_who_play(serve):
    server = serve(rules=RULES)
    one = server.join()
    one.send("seats", count=3), one.expect("room", seats=[1, None, None])
    two, program, watcher = server.join(), server.join(bot=True), server.join(watch=True)
    one.expect("frame", tick=1)
    for steer, tick in [("R", 9), ("R", 10), ("D", 11)]:
        one.send("input", steer=steer, tick=tick)
    program.send("input", steer="L")
    heard = [steers_until(client, 15) for client in (one, two, program, watcher)]
    assert heard == [[], [[0, "R", 9], [0, "D", 11]], [], []]


def test_a_late_steer_is_relayed_with_the_tick_that_it_really_gets(serve):
    server = serve(rules=RULES)
    one, two = server.join(), server.join()
    start = one.expect("frame", tick=3)["frame"][1][0]
    one.send("input", steer="R", tick=1)
    _, _, tick = two.expect("steer")["of"]
    assert tick > 3 and two.expect("frame", tick=tick)["frame"][1][0] == start + 1


def test_a_page_that_reloads_is_told_what_is_held_and_a_drop_lets_go(serve):
    server = serve(rules=RULES)
    one, two = server.join(), server.join(token="t" * 20)
    one.expect("frame", tick=1), one.send("input", steer="R"), two.send("input", steer="L")
    assert one.expect("steer")["of"][:2] == [1, "L"]
    two.expect("steer"), two.close(1001)
    assert one.expect("steer")["of"][:2] == [1, "stop"]
    back = server.join(token="t" * 20, ticket=two.welcome["ticket"])
    back.expect("steer", lambda message: message["of"][:2] == [0, "R"])


def test_a_shared_screen_is_told_once_and_never_of_its_own_players(serve):
    server = serve(rules=RULES)
    sofa = server.join(token="t" * 20)
    sofa.send("seats", count=3), sofa.send("companion", device="arrows", name="Bo")
    _, companion = sofa.expect("people", lambda people: len(people["here"]) == 2)["here"]
    rival = server.join()
    sofa.expect("frame", tick=1)
    sofa.send("input", steer="R", tick=9, **{"as": companion["id"]})
    rival.send("input", steer="L", tick=9)
    assert [steers_until(client, 15) for client in (sofa, rival)] == [[[2, "L", 9]], [[1, "R", 9]]]
