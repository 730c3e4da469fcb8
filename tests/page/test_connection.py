"""Getting in, staying in, and coming back."""

import signal

import pytest
from playwright.sync_api import expect

from browsers import TUNES, phone
from grid import at
from harness import NO_GHOSTS, QUICK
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
    tab.click("Invite", "Copy")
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
    tab.click("Invite", "Copy", "Share")
    tab.sees("Waiting for a friend…")
    assert tab.js("navigator.clipboard.readText()") == "https://p.hle.world PIN: 482913"
    assert tab.js("[shared.url, shared.text]") == ["https://p.hle.world", "PIN: 482913"]


def test_over_https_the_socket_is_wss_on_the_pages_own_host(serve, visit):
    server = serve()
    tab = visit(
        "about:blank",
        script="""WebSocket = class {
          static OPEN = 1;
          constructor(url) { window.asked = url; }
          close() {}
        }""",
    )

    def forward(route):
        url = route.request.url.replace("https://game.test", server.url)
        route.fulfill(response=route.fetch(url=url))

    tab.page.route("https://game.test/**", forward)
    tab.page.goto("https://game.test/")
    assert tab.until("window.asked").startswith("wss://game.test/ws?")


def test_a_reload_keeps_the_seat_and_score_but_a_duplicated_tab_is_a_new_player(serve, visit):
    server = serve("--seed", 3, rules=QUICK | NO_GHOSTS)
    one = visit(server.url)
    one.click("Wait for a friend")
    with one.page.expect_popup() as opened:  # it inherits sessionStorage, as a duplicate does
        one.js("void open(location.href)")
    one.click("Start now"), one.playing()
    assert opened.value.url == one.page.url and one.heard["round"]["ids"] == [1, 2]
    one.page.keyboard.down("d")
    expect(one.label("Player 1 score").last).to_have_text("9")
    one.page.reload()
    one.playing()
    expect(one.label("Player 1 score").last).to_have_text("9")
    one.page.keyboard.down("a")
    one.reaches(at(1, 1))


def test_a_network_change_is_shown_to_both_and_the_seat_comes_back(serve, visit):
    server = serve(rules=QUICK)
    with Proxy(server.port, 150, 15) as network:
        host, friend = visit(server.url), visit(network.url)
        host.click("Ready"), friend.duel()
        network.set_round_trip(400)
        host.label("a weak connection").wait_for()
        network.stall(1)
        friend.sees("Your connection is stalling")
        for tab in (host, friend):
            tab.js("""() => new MutationObserver(() => {
              window.told ||= document.body.innerText.includes("Reconnecting…");
            }).observe(document.body, { subtree: true, childList: true, attributes: true })""")
        network.stall(9)
        network.change_network()
        host.until("window.told"), friend.until("window.told")
        friend.wait_ticks(10)
        assert (friend.heard["welcome"]["id"], friend.heard["room"]["you"]["playing"]) == (2, True)


def test_the_page_says_when_the_host_stops_and_finds_the_game_again(serve, visit):
    server = serve()
    tab = visit(server.url)
    tab.sees("Start Solo")
    server.stop()
    tab.sees("The host stopped the game.")
    assert tab.page.get_by_role("button").all_text_contents() == ["", "", "Reload"]  # Mute, Options
    tab.click("Reload")
    tab.sees("Waiting for the game")
    serve(port=server.port)
    tab.sees("Start Solo")


def test_a_link_from_before_the_pin_changed_says_so(serve, visit):
    server = serve("--pin", "482913", "--url", "http://host.test")
    visit(f"{server.url}/?pin=111111&invite=older").sees("That link is from an earlier game.")


def test_no_socket_is_tried_until_http_answers_and_a_stopped_game_is_seldom_asked(serve, visit):
    """The page's clock is put forward, as its own minutes would take too long."""
    script = """
        window.asked = { sockets: 0, probes: 0, skipped: 0 };
        const [now, get] = [performance.now.bind(performance), fetch];
        performance.now = () => now() + asked.skipped;
        fetch = (path, options) => {
          if (path.endsWith("/healthz")) asked.probes++;
          return get(path, options);
        };
        WebSocket = class extends WebSocket {
          constructor(url) { super(url); asked.sockets++; }
        };
    """
    server = serve()
    tab = visit(server.url, script=script)
    tab.sees("Start Solo")
    server.stop(signal.SIGKILL)
    tab.until("asked.probes > 3")
    tab.js("asked.skipped += 120000")
    before = tab.js("asked.probes")
    for _ in range(6):  # a minute
        tab.js("asked.skipped += 10000")
        tab.page.wait_for_timeout(300)
    assert 2 <= tab.js("asked.probes") - before <= 4
    assert tab.js("asked.sockets") == 1


def test_a_hidden_page_spends_no_solo_round_and_is_called_to_a_duel(serve, visit):
    server = serve(rules={"solo_wait_ticks": 30})
    tab = visit(server.url, script=TUNES)
    tab.page.get_by_text("Solo starts in").first.click()
    tab.set_hidden(True)
    watcher = server.join(watch=True)
    watcher.expect("ping", lambda ping: ping["id"] > 40)
    assert tab.hears("room")["phase"] == "lobby"
    watcher.send("queue")
    expect(tab.page).to_have_title("▶ Others are waiting for you!")
    tab.until("tunes.flat().includes('call')")
    tab.set_hidden(False)
    assert watcher.expect("round")["ids"] == [1, 2]
    expect(tab.page).to_have_title("Pac-Man Duel")


def test_closing_a_tab_is_no_accident_even_behind_a_tunnel(serve, visit):
    server = serve("--url", "https://p.hle.world", rules=QUICK)
    rival, tab = server.join(), visit(server.url)
    tab.duel()
    tab.page.close()
    assert rival.expect("room", lambda room: not room["people"][-1]["connected"])["pause"] is None


def test_someone_who_was_cut_off_is_told_how_the_round_ended(serve, visit):
    server = serve(rules=QUICK | {"memory_ticks": 25})
    with Proxy(server.port) as network:
        tab = visit(network.url)
        tab.click("Start Solo")
        tab.playing()
        server.join(watch=True)
        network.stall(6)
        tab.sees("You were away for too long, so you were out of the round.")
        tab.sees("You lost the connection.")


def test_a_page_whose_script_does_not_come_says_so_and_tries_again(serve, visit):
    fails_once = """const real = fetch;
      window.fetch = () => { window.fetch = real; return Promise.reject(new TypeError()); }"""
    tab = visit(serve().url, script=fails_once)
    tab.sees("has not loaded yet"), tab.sees("Start Solo")


def test_a_socket_is_never_closed_while_it_is_connecting(serve, visit):
    script = """window.closedAt = [];
      const { close } = WebSocket.prototype;
      WebSocket.prototype.close = function (code) {
        closedAt.push(this.readyState);
        close.call(this, code);
      }"""
    tab = visit(serve().url, script=script)
    tab.js("void (app.connection.lose(), app.connection.open(), app.connection.lose())")
    tab.until("closedAt.length === 2 && app.connection.online")
    assert tab.js("closedAt") == [1, 1]


def test_back_in_a_round_costs_nothing_however_often_it_is_swiped(serve, visit):
    server = serve(rules=QUICK | NO_GHOSTS)
    tab, rival = visit(server.url, phone()), server.join()
    tab.duel()
    for _ in range(2):
        tab.tap("Right")
        tab.page.go_back()
        tab.sees("Back again leaves the game.")
    tab.wait_ticks(60)
    rival.send("leave")
    assert rival.result()["winner"] == 0


@pytest.mark.parametrize(
    ("field", "in_round"), [("Chat message", True), ("Chat message", False), ("Name", False)]
)
def test_someone_who_is_typing_is_told_of_an_outage_and_keeps_the_text(
    serve, visit, field, in_round
):
    server = serve(rules=QUICK | {"solo_wait_ticks": 9000})
    with Proxy(server.port) as network:
        tab = visit(network.url)
        if in_round:
            server.join(), tab.duel()
        tab.click("Chat"), tab.label(field).fill("half a")
        network.stall(5)
        tab.sees("Reconnecting…")
        tab.until("app.view.online")
        assert tab.js("document.activeElement.value") == "half a"
