"""What people type is kept, and a press does only what it was meant for."""

from playwright.sync_api import expect

from browsers import phone
from harness import NO_GHOSTS, QUICK

CALM = QUICK | NO_GHOSTS
PATIENT = CALM | {"solo_wait_ticks": 9000}
PHOTO = b"""<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">
  <rect width="9" height="9" fill="red"/></svg>"""
FOCUSED = "(({ ariaLabel, textContent }) => ariaLabel ?? textContent)(document.activeElement)"
RING = "getComputedStyle(document.activeElement).outlineStyle"


def own(tab, condition):
    return tab.hears("people", lambda people: condition(people["here"][0]))["here"][0]


def test_a_name_and_then_a_photo_both_stay(serve, visit):
    tab = visit(serve(rules=PATIENT).url, phone())
    tab.label("Name").tap(), tab.page.keyboard.type("Nana")
    tab.face().tap()
    with tab.page.expect_file_chooser() as chooser:
        tab.tap("Add your face")
    chooser.value.set_files({"name": "me.svg", "mimeType": "image/svg+xml", "buffer": PHOTO})
    assert own(tab, lambda me: me["picture"] and me["name"])["name"] == "Nana"
    expect(tab.label("Name")).to_have_value("Nana")


def test_a_name_outlasts_a_blip_in_the_link(serve, visit):
    tab = visit(serve(rules=PATIENT).url)
    tab.label("Name").click(), tab.page.keyboard.type("Chris")
    tab.js("app.connection.lose()")
    tab.page.keyboard.type("tabel\n", delay=60)
    assert own(tab, lambda me: me["name"])["name"] == "Christabel"


def test_a_name_is_not_cut_off_by_a_change_of_screen(serve, visit):
    server = serve("--round-seconds", 1, rules=CALM)
    tab = visit(server.url)
    tab.label("Name").click(), tab.page.keyboard.type("Chris")
    server.join().send("start")
    tab.page.keyboard.type("tabel\n", delay=200)
    assert own(tab, lambda me: me["name"])["name"] == "Christabel"


def test_a_line_of_chat_waits_when_a_round_starts_and_steers_nothing(serve, visit):
    server = serve("--seed", 3, rules=CALM)
    tab = visit(server.url)
    tab.click("Chat"), tab.page.keyboard.type("so ")
    server.join().send("start")
    tab.page.keyboard.type("sad, pause please and wait", delay=90)
    tab.playing()
    expect(tab.label("Chat message")).to_have_value("so sad, pause please and wait")
    expect(tab.page.locator("#stage")).to_be_focused()
    assert tab.tile() == tab.heard["round"]["state"][1][0]


def test_only_a_refused_line_returns_to_the_field(serve, visit):
    tab = visit(serve(rules=PATIENT, limits={"CHAT_RATE": (5, 0.001)}).url)
    tab.click("Chat"), tab.page.keyboard.type("hello\n")
    tab.button("GG").evaluate("(it) => { for (let n = 0; n < 6; n++) it.click(); }")
    tab.sees("That is a lot of chat.")
    expect(tab.label("Chat message")).to_have_value("")
    tab.label("Chat message").fill("again"), tab.label("Chat message").press("Enter")
    tab.sees("Not sent: again")
    expect(tab.label("Chat message")).to_have_value("again")


def test_each_answer_to_chat_names_its_own_line(serve, visit):
    tab = visit(serve(rules=PATIENT, limits={"CHAT_RATE": (1, 1e-9)}).url)
    tab.click("Chat")
    tab.js(
        """(lines) => lines.forEach((line) => {
      app.ui.drafts.chat = line;
      document.querySelector("#chat form").requestSubmit();
    })""",
        ["\u200b", "said", "refused", "refused too"],
    )
    tab.sees("Not sent: refused too")
    expect(tab.label("Chat message")).to_have_value("refused")


def test_no_tool_moves_into_anothers_place_as_a_round_starts(serve, visit):
    server = serve(rules=PATIENT)
    tab = visit(server.url)
    places = """Object.fromEntries([...document.querySelectorAll("#tools button")]
      .map((it) => [it.ariaLabel, Math.round(it.getBoundingClientRect().x)]))"""
    tab.button("Chat").wait_for()
    before = tab.js(places)
    server.join(), tab.duel()
    assert before.items() < tab.js(places).items()


def test_tab_follows_the_browsers_order_with_a_ring(serve, visit):
    tab = visit(serve(rules=PATIENT).url)
    tab.label("Name").click(), tab.page.keyboard.press("Shift+Tab")
    tab.page.wait_for_timeout(1000)
    assert [tab.js(FOCUSED), tab.js(RING)] == [tab.face().text_content(), "solid"]


def test_tab_goes_on_from_the_last_button_to_the_first(serve, visit):
    tab, reached = visit(serve(rules=PATIENT).url), set()
    tab.click("Wait for a friend"), tab.sees("Waiting for a friend")
    for _ in range(25):
        tab.page.keyboard.press("Tab"), tab.page.wait_for_timeout(30), reached.add(tab.js(FOCUSED))
    assert {"Options", "Name", "Brawl", "Start Solo"} <= reached


def test_the_pin_page_shows_where_the_focus_is(serve, visit):
    tab = visit(serve("--pin", "482913").url)
    tab.label("PIN").click(), tab.page.keyboard.press("Tab")
    assert [tab.js(FOCUSED), tab.js(RING)] == ["Play", "solid"]


def test_a_key_that_the_browser_keeps_is_refused_for_steering(serve, visit):
    tab = visit(serve(rules=PATIENT).url)
    tab.click("Options", "Keys", "Right for player 1: D")
    tab.page.keyboard.press("Control")
    tab.sees("That key cannot steer.")
    tab.button("Right for player 1: D").wait_for()
