"""Who is playing: names, hand-overs, other devices, and what older releases left in a browser."""

import json
import signal

import pytest
from playwright.sync_api import expect

from browsers import CLIPBOARD, phone
from game import SKILLS, Store, digest_of
from harness import NO_GHOSTS, QUICK, ranked
from records import STORED, connect, stored

SHORT = QUICK | NO_GHOSTS | ranked(1) | {"countdown_ticks": 15}  # time for a held key to arrive


def scores_9(tab, button="Start Solo"):
    tab.page.keyboard.down("d")
    tab.click(button)
    tab.sees("Personal best: 9")
    tab.page.keyboard.up("d")


def rows(tab):
    tab.click("Records")
    tab.page.locator("table.records").wait_for()
    texts = tab.page.locator("table.records tr").all_inner_texts()[1:]
    tab.click("Close")
    return [" ".join(text.split()) for text in texts]


def test_once_someone_has_played_their_name_takes_a_press_and_their_score_stays_theirs(
    serve, visit
):
    server = serve("--seed", 3, rules=SHORT)
    tab = visit(server.url)
    tab.call_me("Bo"), tab.call_me("Bob"), scores_9(tab), tab.click("Lobby")
    visit(f"{server.url}/tv", beside=tab)
    expect(tab.face()).to_contain_text("Bob"), expect(tab.label("Name")).to_have_count(0)
    tab.face().click(), tab.click("Rename"), tab.page.keyboard.type("by\n")
    tab.hears("people", lambda people: sorted(people["here"][0]["name"]) == sorted("Bobby"))
    tab.click("Rename"), tab.call_me("Bobby"), tab.click("Someone else")
    tab.call_me("Cat"), tab.hears("people", lambda people: people["others"])
    tab.click("Start Solo")
    tab.sees("Personal best: 0"), tab.click("Lobby")
    assert rows(tab) == ["1 Bobby 9"]
    expect(visit(f"{server.url}/?room=den", beside=tab).face()).to_contain_text("Cat")
    tab.face().click(), tab.click("Someone else", "I am Bobby")
    expect(tab.face()).to_contain_text("Bobby")


def test_a_name_that_a_round_cut_short_opens_nothing_and_replaces_nobody(serve, visit):
    server = serve("--seed", 3, rules=SHORT)
    tab = visit(server.url)
    tab.call_me("Ann"), tab.label("Name").fill("Annie")
    person, rival = tab.hears("people")["here"][0]["person"], server.join()
    rival.send("start"), tab.sees("Rematch"), tab.page.wait_for_timeout(400)
    tab.page.keyboard.press("Enter"), tab.sees("Waiting for")
    assert tab.js("[app.view.dialog, app.view.own.name, app.view.own.person]") == [
        "",
        "Annie",
        person,
    ]


def test_enter_leaves_a_name_before_the_next_key_and_presses_nothing(serve, visit):
    tab = visit(serve(rules={"solo_wait_ticks": 9000}).url)
    tab.label("Name").fill("Ann")
    tab.js("""addEventListener("keydown", () => {
      setTimeout(() => { window.fieldAfterKey = typingIn()?.value ?? "none"; });
    }, { capture: true })""")
    tab.page.keyboard.press("Enter")
    assert tab.until("window.fieldAfterKey") == "none"
    room = tab.hears("room", lambda it: it["people"][0]["ready"] and it["people"][0]["name"])
    assert (room["people"][0]["name"], room["phase"]) == ("Ann", "lobby")


def test_a_second_tab_is_someone_else_and_leaves_the_browser_whose_it_was(serve, visit):
    server = serve(rules={"solo_wait_ticks": 9000})
    one = visit(server.url)
    one.call_me("Ann")
    one.hears("people", lambda people: people["here"][0]["name"])
    two = visit(server.url, beside=one)
    two.call_me("Kid"), one.sees("Kid")
    two.page.reload()
    expect(two.label("Name")).to_have_value("Kid")
    expect(visit(f"{server.url}/?room=den", beside=one).label("Name")).to_have_value("Ann")


def test_of_two_people_on_one_browser_one_can_be_muted(serve, visit):
    server = serve()
    tab = visit(server.url)
    tab.click("Wait for a friend", "Chat")
    sams = [server.join(token="t" * 20, name="Sam", watch=True) for _ in range(2)]
    labels = [
        sam.send("chat", text=text) or sam.expect("chat", text=text)["label"]
        for sam, text in zip(sams, ["first", "second"], strict=True)
    ]
    tab.click(f"Mute {labels[0]}")
    expect(tab.page.locator(".chat-log")).to_have_text(f"{labels[0]} (muted){labels[1]} second")


def test_chat_lines_follow_the_renaming_of_someone_who_has_left(serve, visit):
    server = serve(rules={"grace_ticks": 1})
    tab, rude = visit(server.url), server.join(token="t" * 20, name="Rude", watch=True)
    rude.send("chat", text="boo")
    voice = rude.expect("chat")["voice"]
    rude.close(), tab.click("Chat"), tab.hears("room", lambda room: room["crowd"] == 1)
    server.join("room=office", host=server.host_key).send("rename", voice=voice, name="Nice")
    expect(tab.page.locator(".chat-log")).to_have_text("Nice boo")


def restoring(kept):
    return f"""for (const [name, values] of Object.entries({json.dumps(kept)}))
      for (const [key, value] of Object.entries(values))
        window[`${{name}}Storage`][key] ??= JSON.stringify(value);"""


def test_what_release_1_2_kept_in_a_browser_comes_through(serve, visit, tmp_path):
    kept = json.loads((STORED / "browser-2.json").read_text())
    (tmp_path / "data").mkdir()
    with connect(Store(tmp_path / "data")) as db:
        db.executescript((STORED / "folder-1.2" / "records.sql").read_text())
    tab = visit(serve().url, phone(), restoring(kept))
    assert tab.hears("people")["here"][0]["person"] == kept["local"]["pacman.person."]["person"]
    expect(tab.face()).to_contain_text("Bob")
    tab.click("Options")
    expect(tab.switch("Keep going")).not_to_be_checked()
    expect(tab.switch("Pad only")).to_be_checked()
    assert tab.js("[deviceName('WASD'), app.input.gamepads.missing]") == ["W A S P", ["Gamepad 1"]]
    tab.click("Close", "Add CPU"), tab.hears("room", lambda it: it["level"] == list(SKILLS)[4])


def test_what_release_1_1_kept_in_a_browser_comes_through(serve, visit, tmp_path):
    kept = json.loads((STORED / "browser-1.json").read_text())
    key = digest_of(kept["local"]["pacman.token"])
    (tmp_path / "data").mkdir()
    with connect(stored(tmp_path / "data", 2)) as db:
        for table in ("profiles", "bests", "rounds"):
            db.execute(f"UPDATE {table} SET key = ? WHERE key LIKE 'a%'", [key])
        db.execute("INSERT INTO profiles VALUES (?, 'Bo', '', 0)", [f"{key}/1"])
    tab = visit(serve().url, script=restoring(kept))
    tab.face("Zoë").click(), tab.button("Change your face").wait_for(), tab.click("Close")
    tab.button("Unmute").wait_for(), tab.click("Records")
    expect(tab.page.locator("tr.you")).to_contain_text("412")
    tab.sees("Older bests in this browser: 77 (60 s)")
    tab.click("Close", "Add CPU"), tab.sees("Hard"), tab.click("Options")
    expect(tab.switch("Keep going")).to_be_checked()
    tab.click("Close", "Add player"), tab.page.keyboard.press("ArrowUp")
    assert tab.hears("people", lambda it: len(it["here"]) == 2)["here"][1]["person"] == f"{key}/1"


def test_a_person_moves_to_a_fresh_browser_by_a_link_that_works_once(serve, visit):
    server = serve("--seed", 3, rules=SHORT)
    laptop = visit(server.url, script=CLIPBOARD)
    laptop.call_me("Nana"), scores_9(laptop)
    laptop.click("Options", "You", "Another device", "Copy")
    link = laptop.until("window.copied").replace("localhost", "127.0.0.1")
    tablet = visit(link)
    assert tablet.hears("people")["here"][0]["name"] == "Nana"
    laptop.sees("The link has been used"), laptop.sees("You are now playing in another tab")
    assert "#" not in tablet.page.url
    late = visit(link)
    late.sees("That link for another device is used up")
    assert late.hears("people")["here"][0]["name"] == ""
    server.stop()
    again = visit(serve(rules=SHORT, port=server.port).url + "/?room=den", beside=tablet)
    again.click("Records")
    expect(again.page.locator("tr.you")).to_contain_text("Nana")


def copy_link(tab):
    tab.js("window.copied = null"), tab.face().click(), tab.click("Another device", "Copy")
    link = tab.until("window.copied").replace("localhost", "127.0.0.1")
    tab.click("Close")
    return link


@pytest.mark.parametrize("first_tab", ["showing", "hidden", "asleep"])
def test_a_link_makes_a_browser_you_in_every_tab_and_for_good(serve, visit, first_tab):
    server = serve(rules={"solo_wait_ticks": 9000})
    laptop = visit(f"{server.url}/?room=home", script=CLIPBOARD)
    laptop.call_me("Nana")
    link = copy_link(laptop)
    assert copy_link(laptop) == link
    stranger, watcher = visit(server.url, phone()), server.join(watch=True)
    stranger.set_hidden(first_tab != "showing")
    if first_tab == "asleep":
        stranger.js("void (app.connection.timer.terminate(), app.connection.lose())")
    linked = visit(link, beside=stranger)
    nana = linked.hears("people")["here"][0]
    assert nana["name"] == "Nana"
    watcher.expect("room", lambda room: not any(room["seats"]))
    linked.page.close(), laptop.page.close(), server.stop()
    server = serve(port=server.port)
    stranger.page.reload()
    for tab in (stranger, visit(f"{server.url}/?room=a", beside=laptop)):
        assert tab.until("app.view.own.person") == nana["person"]


def test_the_host_makes_a_link_for_someone_whose_phone_is_lost(serve, visit):
    server = serve("--seed", 3, rules=SHORT)
    nana = visit(f"{server.url}/?room=old")
    nana.call_me("Nana"), scores_9(nana), nana.page.close()
    host = visit(server.host_link, script=CLIPBOARD)
    host.click("Options", "All players"), host.sees("1 round, last here 20")
    host.page.get_by_role("button", name="Nana").click()
    host.click("Link for a new device"), host.sees("becomes Nana"), host.click("Copy")
    link = host.until("window.copied").replace("localhost", "127.0.0.1")
    expect(visit(link, phone()).face()).to_contain_text("Nana")


def test_someone_forgotten_while_away_becomes_one_new_person(serve, visit):
    server = serve("--seed", 3, rules=SHORT)
    first = visit(server.url)
    first.call_me("Rude"), scores_9(first)
    voice = first.heard["people"]["here"][0]["voice"]
    first.page.goto("about:blank")
    host = server.join("room=office", host=server.host_key)
    host.send("forget", voice=voice), host.expect("forgotten")
    back = visit(f"{server.url}/?room=a", beside=first)
    heir = back.hears("people")["here"][0]
    assert heir["name"] == "" and heir["voice"] != voice
    assert back.until("JSON.parse(localStorage['pacman.person.']).person") == heir["person"]


def test_tapping_the_invitation_again_is_the_same_person_in_the_same_place(serve, visit):
    server = serve()
    first = visit(server.url, phone())
    first.tap("Wait for a friend"), first.set_hidden(True)
    first.hears("room", lambda room: not room["people"][0]["ready"])
    second = visit(server.url, beside=first)
    assert second.hears("room")["seats"] == [1, None]
    first.sees("another tab")


def test_the_host_takes_the_lead_and_renames_and_forgets_a_person(serve, visit):
    server = serve("--seed", 3, rules=SHORT)
    pest = visit(server.url)
    pest.call_me("Rude"), scores_9(pest)
    (
        pest.click("Lobby", "More"),
        pest.switch("Lock the room").click(),
        pest.click("Close", "Options"),
    )
    expect(pest.button("All players")).to_have_count(0)
    host = visit(server.host_link)
    host.face("Rude").click(), host.label("New name").fill("Ruder"), host.click("Rename")
    expect(pest.face()).to_contain_text("Ruder")
    host.click("Options", "All players"), host.layer.get_by_role("button", name="Ruder").click()
    (
        host.click("Forget for good", "Yes, forget them", "Close"),
        host.face().click(),
        host.click("Make leader"),
    )
    host.hears("room", lambda room: room["leader"] == host.heard["welcome"]["id"])
    pest.page.reload()
    for tab in (pest, host):
        tab.hears("room", lambda room: "Rude" not in str(room))
    assert "Rude" not in pest.text + host.text + server.get("/records?mode=classic").text


def test_a_series_survives_kill_9_and_ends_on_the_right_champion(serve, visit):
    options, rules = ("--seed", 3, "--url", "http://host.test"), SHORT
    server = serve(*options, "--pin", "482913", rules=rules)
    nana = visit(f"{server.url}/?pin=482913")
    nana.call_me("Nana")
    nana.page.keyboard.down("d")
    dad = visit(f"{server.url}/?pin=482913")
    nana.click("Series")
    for wins in (1, 2, 3):
        nana.click("Ready"), dad.click("Ready")
        dad.label(f"Series wins: {wins}").wait_for()
        if wins < 3:
            dad.page.goto("about:blank"), server.stop(signal.SIGKILL)
            server = serve(*options, env={"PACMAN_PIN": "482913"}, rules=rules, port=server.port)
            nana.sees("Solo starts in"), nana.page.keyboard.up("d"), nana.page.keyboard.down("d")
            dad.page.goto(server.url)
    dad.sees("All-time wins: Nana 3, you 0."), dad.sees("Nana is the champion!")
    nana.sees("You are the champion!")
    dad.click("Lobby", "Records")
    dad.sees("Champions"), dad.sees("Head to head")


def test_someone_who_takes_over_during_a_round_is_not_given_the_last_ones_result(serve, visit):
    server = serve(rules=QUICK | NO_GHOSTS)
    tab = visit(server.url)
    tab.call_me("Ann")
    rival, _ = server.join(), server.join()
    tab.duel(), tab.forfeit(), tab.click("Options", "You", "Someone else"), tab.call_me("Dee")
    tab.hears("people", lambda people: people["here"][0]["name"] == "Dee")
    rival.send("leave"), tab.sees("PLAYER 3 WINS")
    assert "Ann and" in tab.text and "You" not in tab.text
