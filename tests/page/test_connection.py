"""Getting in, staying in, and coming back."""

from playwright.sync_api import expect

from grid import at
from harness import NO_GHOSTS, QUICK, ranked, until
from proxy import Proxy


def test_a_lan_visitor_types_the_pin_and_can_select_the_link_on_plain_http(serve, visit):
    server = serve("--pin", "482913", "--url", "http://host.test")
    tab = visit(f"http://host.test:{server.port}/?room=Den")
    for typed, outcome in [("111111", "That PIN is wrong"), (" 482 913", "Start Solo")]:
        tab.label("PIN").fill(typed)
        tab.click("Play")
        tab.sees(outcome)
    assert tab.page.url == f"http://host.test:{server.port}/?room=den"
    expect(tab.label("QR code of the link")).to_be_visible()
    tab.click("Copy")
    tab.until("String(getSelection()).startsWith('http://host.test/?room=den&pin=482913&invite=')")


def test_reloading_after_a_wrong_pin_locks_nobody_out(serve, visit):
    server = serve("--pin", "482913", "--url", "http://host.test")
    tab = visit(f"http://host.test:{server.port}/?pin=111111")
    tab.sees("That PIN is wrong")
    assert "pin" not in tab.page.url
    for _ in range(6):
        tab.page.reload()
    tab.label("PIN").fill("482913")
    tab.click("Play")
    tab.sees("Start Solo")


def test_a_socket_that_is_refused_shows_its_cause(serve, visit):
    script = """
        WebSocket = class extends WebSocket {
          constructor(url) { super(url.replace("/ws?", "/blocked?")); }
        };
    """
    tab = visit(serve().url, script=script)
    tab.sees("does not pass WebSockets")


def test_copy_and_share_give_the_link_and_the_pin(serve, visit):
    script = "navigator.share = async (data) => { window.shared = data; }"
    tab = visit(serve("--pin", "482913", "--url", "https://p.hle.world").url, script=script)
    tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.sees("Solo starts in")
    tab.click("Copy", "Share")
    tab.sees("Waiting for a friend…")
    assert tab.js("navigator.clipboard.readText()") == "https://p.hle.world PIN: 482913"
    assert tab.js("[shared.url, shared.text]") == ["https://p.hle.world", "PIN: 482913"]


def test_over_https_the_socket_is_wss_on_the_pages_own_host(serve, visit):
    page = serve().get("/").text
    tab = visit(
        "about:blank",
        script="""WebSocket = class {
          static OPEN = 1;
          constructor(url) { window.asked = url; }
          close() {}
        }""",
    )
    tab.page.route(
        "https://game.test/", lambda route: route.fulfill(body=page, content_type="text/html")
    )
    tab.page.goto("https://game.test/")
    assert tab.until("window.asked").startswith("wss://game.test/ws?")


def test_a_reload_keeps_the_seat_and_score_but_a_duplicated_tab_is_a_new_player(serve, visit):
    server = serve("--seed", 3, rules=QUICK | NO_GHOSTS)
    one = visit(server.url)
    one.click("Wait for a friend")
    with one.page.expect_popup() as opened:  # it inherits sessionStorage, as a duplicate does
        one.js("void open(location.href)")
    one.playing()
    assert opened.value.evaluate("app.id") != one.js("app.id")
    one.page.keyboard.down("d")
    expect(one.label("Player 1 score")).to_have_text("9")
    one.page.reload()
    one.playing()
    expect(one.label("Player 1 score")).to_have_text("9")
    one.page.keyboard.down("a")
    one.until(f"app.live.timeline.latest.players[0].tile === {at(1, 1)}")


def test_a_network_change_is_shown_to_both_and_the_seat_comes_back(serve, visit):
    server = serve(rules=QUICK)
    with Proxy(server.port, 150, 15) as network:
        host, friend = visit(server.url), visit(network.url)
        friend.playing()
        expect(host.page.locator("#ping1")).to_contain_text("ms")
        for tab in (host, friend):
            tab.js("""() => new MutationObserver(() => {
              window.told ||= document.body.innerText.includes("Reconnecting…");
            }).observe(document.body, { subtree: true, childList: true, attributes: true })""")
        network.stall(9)
        network.change_network()
        host.until("window.told"), friend.until("window.told")
        friend.until("app.connection.online")
        friend.wait_ticks(10)
        assert friend.js("[app.live.timeline.seats[0], app.room.phase]") == [1, "playing"]


def test_the_page_says_when_the_host_stops_and_finds_the_game_again(serve, visit):
    server = serve()
    tab = visit(server.url)
    tab.sees("Start Solo")
    server.stop()
    tab.sees("The host stopped the game.")
    assert [each.text_content() for each in tab.page.get_by_role("button").all()] == [
        *("Reload", "Help", "Options", "Mute")
    ]
    tab.click("Reload")
    tab.sees("Waiting for the game")
    serve(port=server.port)
    tab.sees("Start Solo")


def test_records_follow_a_name_changed_while_the_game_was_down_in_a_shared_browser(serve, visit):
    server = serve("--seed", 3, rules=QUICK | NO_GHOSTS | ranked(1))
    tab = visit(server.url, script="sessionStorage['pacman.name'] ??= '\"Ann\"'")
    tab.page.keyboard.down("d")
    tab.click("Start Solo")
    tab.sees("9 · Personal best")
    server.join(token=tab.js("prefs.get('token')"), name="Bob", watch=True)
    server.stop()
    tab.sees("The host stopped the game.")
    tab.js("app.profile.change('name', 'Annie')")
    tab.click("Reload")
    again = serve(port=server.port)
    until(lambda: '"Annie"' in again.get("/records?mode=classic").text)


def test_a_hidden_page_spends_no_solo_round_and_is_called_to_a_duel(serve, visit):
    server = serve(rules={"solo_wait_ticks": 30})
    tab = visit(server.url)
    tab.sees("Solo starts in")
    tab.set_hidden(True)
    tab.js("void (app.speaker.play = (name) => { window.played = name; })")
    watcher = server.join(watch=True)
    watcher.expect("ping", lambda ping: ping["id"] > 40)
    assert tab.js("app.room.phase") == "lobby"
    watcher.send("queue")
    expect(tab.page).to_have_title("▶ Your duel is starting!")
    assert tab.js("played") == "call"
    tab.set_hidden(False)
    assert watcher.expect("round")["ids"] == [1, 2]
    expect(tab.page).to_have_title("Pac-Man Duel")


def test_closing_a_tab_is_no_accident_even_behind_a_tunnel(serve, visit):
    server = serve("--url", "https://p.hle.world", rules=QUICK)
    rival, tab = server.join(), visit(server.url)
    tab.playing()
    tab.page.close()
    assert rival.expect("room", lambda room: not room["people"][-1]["connected"])["pause"] is None


def test_someone_who_was_cut_off_is_told_how_the_round_ended(serve, visit):
    server = serve(rules=QUICK | {"outage_ticks": 5})
    with Proxy(server.port) as network:
        tab = visit(network.url)
        tab.click("Start Solo")
        tab.playing()
        network.stall(5)
        tab.sees("You were away for too long, so you were out of the round. Guest 1 scored 0.")
