"""Firefox and WebKit, and a tab that is really in the background."""

import base64
import os
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import NO_GHOSTS, QUICK, until
from proxy import Proxy
from webdriver import Firefox, WebKit

ENTER, ESCAPE = "\ue007", "\ue00c"


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def sees(browser, words, name):
    until(lambda: words in browser.js("document.body.innerText"))
    if folder := os.environ.get("SCREENSHOTS"):
        picture = base64.b64decode(browser.screenshot())
        Path(folder, f"{type(browser).__name__}-{name}.png").write_bytes(picture)


@pytest.mark.parametrize("engine", [Firefox, WebKit])
def test_a_first_visit_a_duel_and_a_rematch(serve, stack, tmp_path, engine):
    rules = NO_GHOSTS | {"countdown_ticks": 70}  # time to look at each
    server = serve("--seed", 3, "--round-seconds", 2, rules=rules)
    browser, rival = engine(stack, tmp_path), server.join(name="Ann")
    browser.goto(server.url)
    sees(browser, "Dodge the ghosts", "lobby")
    browser.key("keyDown", ENTER), browser.key("keyUp", ENTER), browser.key("keyDown", "a")
    sees(browser, "Classic:", "countdown")
    assert rival.result()["scores"] == [0, 9]
    sees(browser, "PLAYER 2 WINS", "frozen"), sees(browser, "Rematch", "result")
    browser.key("keyUp", "a")
    for name in ("Options", "Help"):
        browser.js(f"document.querySelector('[aria-label={name}]').click()")
    sees(browser, "A round lasts 2 s", "help")
    assert browser.js("document.querySelector('dialog').offsetHeight < innerHeight - 20")
    browser.key("keyDown", ESCAPE), browser.key("keyUp", ESCAPE)
    rival.send("rematch")
    sees(browser, "Ann is ready", "asked")
    time.sleep(1)  # or it would be one run of presses with those that began in the round
    browser.js("document.querySelector('#card .primary').focus()")
    browser.key("keyDown", ENTER)
    rival.expect("round")


def test_a_background_tab_pauses_reconnects_and_is_called(serve, stack, tmp_path):
    server = serve(rules=QUICK)
    network, browser = stack.enter_context(Proxy(server.port)), Firefox(stack, tmp_path)
    watcher = server.join(watch=True)
    browser.goto(network.url)
    sees(browser, "Start Solo", "alone")
    browser.key("keyDown", ENTER)
    watcher.expect("room", phase="playing")
    browser.cover_with_another_tab()
    watcher.expect("room", pause={"cause": "player", "seconds": None})
    assert browser.js("document.hidden")
    network.cut()
    watcher.expect("room", lambda room: not room["people"][0]["connected"])
    watcher.expect("room", lambda room: room["people"][0]["connected"])
    watcher.send("queue")
    until(lambda: browser.js("document.title") == "▶ Others are waiting for you!")
    browser.bring_to_front()
    sees(browser, "Ready", "called")
    browser.key("keyUp", ENTER), time.sleep(1), browser.key("keyDown", ENTER)
    assert watcher.expect("round")["ids"] == [1, 2]


def test_a_photo_that_firefox_would_turn_into_a_pattern_gets_a_message(serve, stack, tmp_path):
    browser = Firefox(stack, tmp_path, {"privacy.resistFingerprinting": True})
    browser.goto(serve().url)
    sees(browser, "Start Solo", "resisting")
    browser.js("document.querySelector('.face').click()")
    browser.js("""(HTMLInputElement.prototype.click = async function () {
      const files = new DataTransfer();
      const picture = await new Promise((done) => actors.toBlob(done));
      files.items.add(new File([picture], "photo.png"));
      Object.assign(this, { files: files.files }).onchange();
    }, document.querySelector("[aria-label='Add your face']").click())""")
    sees(browser, "privacy settings keep pictures from the page", "refused")
