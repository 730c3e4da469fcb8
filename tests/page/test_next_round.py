"""Choosing the next mode, a head start, and thumbs."""

from playwright.sync_api import expect

from browsers import phone
from grid import at
from harness import NO_GHOSTS, QUICK, ranked

CALM = QUICK | NO_GHOSTS


def test_the_lobby_and_the_result_show_the_next_mode_and_one_press_changes_it(serve, visit):
    server = serve("--round-seconds", 1, rules=CALM)
    tab = visit(server.url, phone())
    mode = tab.page.get_by_title("Another mode")
    expect(mode).to_contain_text("ClassicEat the most. Dodge the ghosts.")
    mode.tap(), tab.sees("Whoever is IT"), server.join(), tab.tap("Ready"), tab.sees("Rematch")
    tab.page.wait_for_timeout(900), mode.tap()
    expect(mode).to_contain_text("CursedEat the most. Directions scramble")


def test_the_winner_of_three_gives_a_head_start_and_everyone_sees_the_head_start(serve, visit):
    rules = NO_GHOSTS | ranked(1) | {"countdown_ticks": 10, "dot_points": 10}
    server = serve("--seed", 3, rules=rules)
    tab = visit(server.url)
    tab.page.keyboard.down("d")
    rival = server.join(name="Bo")
    tab.click("Ready")
    for wins in (1, 2):
        tab.label(f"Wins: {wins}").wait_for()
        expect(tab.button("Head start")).to_have_count(0)
        rival.send("rematch"), tab.click("Rematch")
        tab.hears("room", lambda room: room["phase"] == "countdown")
        rival.send("input", steer="D")  # into a wall, but a round without steering does not count
    tab.click("Head start"), tab.hears("room", lambda room: room["head_start"])
    tab.sees("Head start: Bo")
    rival.send("rematch"), tab.click("Rematch")
    points = tab.hears("round", lambda it: it["head_starts"])["head_starts"][1]
    tab.sees(f"Head start: Bo\xa0+{points}")
    expect(tab.label("Player 2 score").last).to_have_text(f"0 + {points}")
    tab.click("Details"), tab.sees(f"Head start +{points}")
    tab.click("Watch replay"), tab.label("Seek").fill("0")
    expect(tab.label("Player 2 score").last).to_have_text(f"0 + {points}")


def test_a_tap_on_the_d_pad_keeps_going_and_the_hint_says_so(serve, visit):
    tab = visit(serve("--seed", 3, rules=CALM).url, phone())
    tab.sees("you keep going"), tab.tap("Start Solo"), tab.playing()
    tab.tap("Right"), tab.reaches(at(10, 1))
