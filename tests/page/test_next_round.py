"""The lobby is where the next round is chosen, and the result leads back to it."""

from playwright.sync_api import expect

from browsers import TV, phone
from grid import at
from harness import NO_GHOSTS, QUICK, ranked

CALM = QUICK | NO_GHOSTS


def test_a_leader_gets_three_into_a_team_brawl_series_in_four_presses(serve, visit):
    server = serve(rules=CALM)
    leader, friend = visit(server.url, phone()), visit(server.url, phone())
    expect(leader.button("Teams")).to_have_count(0)
    third = server.join()
    leader.tap("Brawl", "Teams", "Series")
    friend.sees("Grab a star"), friend.sees("Circles"), friend.sees("First to 3")
    assert friend.layer.get_by_role("button").count() == 5  # their face, Ready and three tools
    leader.tap("Start now")
    setup = third.expect("round")
    assert (setup["mode"], sorted(set(setup["teams"]))) == ("brawl", [0, 1])
    assert third.expect("room", phase="playing")["series"] == 3


def test_shuffle_is_one_of_the_modes_and_the_leader_moves_a_player_by_their_face(serve, visit):
    server = serve(rules=CALM)
    tab = visit(server.url)
    server.join(name="Bo", ready=True), tab.add_cpus(2), tab.click("Shuffle")
    expect(tab.page.locator(".modes [aria-pressed=true]")).to_have_text("Shuffle")
    tab.click("Cursed", "Teams")
    expect(tab.page.locator(".modes [aria-pressed=true]")).to_have_text("Cursed")
    tab.face("Bo").click(), tab.click("Change team", "Close")
    tab.hears("room", lambda room: len({each["team"] for each in room["people"]}) == 1)
    tab.more("Even out the teams"), tab.face("CPU 2").click(), tab.click("Remove")
    tab.hears("room", lambda room: len(room["cpus"]) == 1 and not room["teams_stand"])


def test_a_result_stays_until_the_next_match_changes_and_a_tvs_for_a_few_seconds(serve, visit):
    server = serve("--round-seconds", 1, rules=CALM)
    tv, leader = visit(f"{server.url}/tv", TV), visit(server.url)
    friend = visit(server.url, phone())
    leader.click("Start now"), tv.sees("TIE"), friend.sees("Nobody scored, so it is a tie.")
    assert "Classic" not in friend.page.locator("#card").inner_text()
    tv.sees("Dodge the ghosts"), friend.sees("TIE")
    leader.click("Lobby", "Tag"), friend.sees("Whoever is IT"), friend.button("Ready").wait_for()
    friend.page.reload(), friend.sees("Whoever is IT")


def test_whoever_comes_back_sees_who_had_the_most_wins_and_can_reach_records(serve, visit):
    server = serve("--seed", 3, rules=CALM | ranked(1))
    tab, nana = visit(server.url), server.join(name="Nana", token="n" * 20)
    tab.click("Ready"), nana.expect("round"), nana.send("input", steer="L"), nana.result()
    server.stop(), serve(port=server.port)
    tab.sees("Most wins: Nana"), tab.click("Records"), tab.sees("Head to head")


def test_how_to_steer_is_true_of_a_shared_keyboard_and_of_keep_going(serve, visit):
    tab = visit(serve(rules={"solo_wait_ticks": 9000}).url)
    how = tab.page.locator(".how")
    expect(how).to_have_text("Hold WASD or arrows")
    tab.click("Options"), tab.switch("Keep going").check(), tab.click("Close")
    expect(how).to_have_text("Press WASD or arrows: you keep going")
    tab.click("Add player"), tab.page.keyboard.press("ArrowUp"), tab.click("Close")
    expect(how).to_have_text("Press your keys: you keep going")
    expect(tab.face("Arrows")).to_be_visible()


def test_options_repeats_nothing_that_is_in_sight(serve, visit):
    server = serve("--round-seconds", 2, rules=CALM)
    tab = visit(server.host_link)
    names = "(all) => all.map((it) => it.ariaLabel ?? it.textContent)"
    for press in ("Start Solo", "Lobby", "Start Solo"):
        in_sight = tab.layer.get_by_role("button").evaluate_all(names)
        tab.click("Options")
        options = tab.layer.get_by_role("button").evaluate_all(names)
        assert not set(in_sight) & set(options)
        assert {"Invite", "Add player", "Records", "More"} <= {*in_sight, *options}
        tab.click("Close", press)
        tab.button("Details" if press == "Start Solo" else "Start Solo").wait_for()


def test_the_winner_of_three_gives_a_head_start_and_everyone_sees_the_head_start(serve, visit):
    rules = NO_GHOSTS | ranked(1) | {"countdown_ticks": 10, "dot_points": 10}
    server = serve("--seed", 3, rules=rules)
    tab = visit(server.url)
    tab.page.keyboard.down("d")
    rival = server.join(name="Bo")
    tab.click("Ready"), rival.expect("round")
    for wins in (1, 2):
        tab.label(f"Wins: {wins}").wait_for()
        expect(tab.button("Head start")).to_have_count(0)
        rival.send("rematch"), tab.click("Rematch"), rival.expect("round")
        rival.send("input", steer="D")  # into a wall, but a round without steering does not count
    tab.click("Head start"), tab.hears("room", lambda room: room["head_start"])
    expect(tab.face("Bo")).to_contain_text("+")
    with tab.glimpses("Head start for Bo."):
        rival.send("rematch"), tab.click("Ready")
    points = tab.hears("round", lambda it: it["head_starts"])["head_starts"][1]
    expect(tab.label("Player 2 score").last).to_have_text(f"0 + {points}")
    tab.click("Details"), tab.sees(f"Head start +{points}")
    tab.click("Watch replay"), tab.label("Seek").fill("0")
    expect(tab.label("Player 2 score").last).to_have_text(f"0 + {points}")


def test_a_tap_on_the_d_pad_keeps_going_and_the_hint_says_so(serve, visit):
    tab = visit(serve("--seed", 3, rules=CALM).url, phone())
    tab.sees("you keep going"), tab.tap("Start Solo"), tab.playing()
    tab.tap("Right"), tab.reaches(at(10, 1))


def test_a_cpus_face_keeps_its_stars_at_another_level_and_beside_another_cpu(serve, visit):
    tab = visit(serve("--seed", 3, rules=CALM | ranked(1)).url)
    tab.add_cpus(1), tab.click("Series", "Ready", "Lobby")
    tab.face("CPU").click(), tab.click("4. Normal", "Close")
    expect(tab.face("CPU")).to_contain_text("Normal1★☆☆")
    tab.click("Add CPU")
    (
        expect(tab.face("CPU 1")).to_contain_text("★☆☆"),
        expect(tab.face("CPU 2")).to_contain_text("☆☆☆"),
    )
