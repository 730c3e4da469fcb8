"""clients/terminal.py under Textual's pilot, against the real server."""

import asyncio
import functools
import re
import subprocess
import sys
import time
from contextlib import asynccontextmanager

import pytest

import game
from clients.live.address import parse_address
from clients.observation import Tracker
from clients.screen.drawing import COLUMNS
from clients.terminal import Steering, Terminal, connection_to
from grid import new_round
from harness import NO_GHOSTS, PATIENCE, QUICK, ROOT, run_async

START = game.CORNERS[0]


def synchronous(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        run_async(test(*args, **kwargs))

    return run


class Sitter:
    """Someone at the terminal."""

    def __init__(self, pilot):
        self.pilot, self.app, self.press, self.rings = pilot, pilot.app, pilot.press, []
        self.app.bell = lambda: self.rings.append(self.app.visit.phase)

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.strips)

    @property
    def seen(self):
        return self.app.visit.observe()

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.04)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def sees_lines(self, patterns):
        """How they begin, by their numbers. The screen takes a few frames to be laid out anew."""

        def holds():
            lines = dict(enumerate(self.screen.split("\n")))
            return all(re.match(start, lines.get(at, "")) for at, start in patterns.items())

        await self.until(holds)

    async def lets_pass(self, ticks):
        end = max(self.seen.tick, 0) + ticks
        await self.until(lambda: self.seen.tick >= end)


@asynccontextmanager
async def terminal(server, size=(80, 24), **hello):
    with connection_to(parse_address(server.url), **hello) as connection:
        async with Terminal(connection).run_test(size=size) as pilot:
            yield Sitter(pilot)


@synchronous
async def test_the_lobby_leads_to_solo_and_cpu_rounds(serve):
    async with terminal(serve(rules=QUICK)) as me:
        await me.sees("Solo starts in", "P Start Solo", "H Wait for a friend")
        await me.sees("1 CPU easy", "2 CPU casual", "4 CPU normal", "7 CPU fierce", "8 CPU hard")
        await me.press("h")
        await me.sees("Waiting for a friend")
        await me.press("P")  # Caps Lock does not matter
        await me.sees("Space Stop", "1:", "P Pause")
        await me.press("p")
        await me.sees("Paused.", "P Resume")
        await me.press("l")
        await me.sees("YOUR SCORE", "You left the round.", "P Start Solo")
        await asyncio.sleep(game.DOUBLE_CLICK_SECONDS)
        await me.press("l")
        await me.sees("Watching.", "J Join in")
        await me.press("j")
        await me.sees("Mode: classic")
        await me.press("m")
        await me.sees("Mode: tag")
        await me.until(lambda: "Start Solo" not in me.screen)
        await me.press("8")
        await me.sees("CPU (hard) bot", " IT ")
        await me.press("l")
        await me.sees("You left the round.", "Score", "Y Rematch", "U CPUs: 1")
        assert "Wins" not in me.screen
        await me.press("1")
        await me.sees("CPU (easy) bot", "Space Stop")
        assert me.rings == []
    me.app._draw()  # as a frame that arrives while it quits does, which must not raise


@synchronous
async def test_a_duel_with_bell_chat_and_rematch(serve):
    server = serve("--round-seconds", 2, rules=QUICK)
    async with terminal(server, name="Near") as me:
        await me.sees("Start Solo")
        await me.press("p")
        await me.sees("Space Stop")
        await me.press("s")
        other = server.join(name="[red]Far[/")
        await me.sees("N Start duel now")
        assert len(me.rings) == 1
        await me.press("n")
        await me.until(lambda: len(me.rings) == 2)
        await me.sees("Near (you)", "[red]Far[/", "Space Stop")

        other.send("input", steer="L")
        other.send("chat", text="[b]hi[/b] [@click=app.quit]x[/] :smile:")
        await me.press("enter", *"wasdl", "down", "enter")
        await me.sees("[red]Far[/: [b]hi[/b] [@click=app.quit]x[/] :smile:", "Near: wasdl")
        await me.sees("PLAYER 2 WINS  [red]Far[/", "Dots", "Wins", "Y Rematch")
        assert other.result().items() >= {"reason": "time", "winner": 1}.items()
        duel = [frame for frame in other.frames if len(frame[1]) == 4]  # the solo may have sent one
        assert {frame[1][0] for frame in duel} == {START}

        other.send("rematch")
        await me.sees("[red]Far[/ is ready.")
        await me.press("y")
        await me.sees("Space Stop")
        await me.press("ctrl+c")
    assert other.expect("room", lambda room: (room["result"] or {}).get("reason") == "left")


@synchronous
async def test_steering_keeps_going_and_survives_a_drop(serve, monkeypatch):
    monkeypatch.setattr(
        "clients.live.connection.RETRY_SECONDS", 1
    )  # long enough to read the notice
    server = serve("--seed", 1, rules=QUICK | NO_GHOSTS)
    async with terminal(server) as me:
        await me.sees("Start Solo")
        await me.press("p")
        await me.sees("Space Stop")
        await me.press("d")
        await me.until(lambda: me.seen.me.tile == START + 6)  # further than a press lasts
        me.app.connection._socket.close_socket()
        await me.sees("The connection dropped")
        await me.sees("Space Stop")
        await me.press("down")
        await me.until(lambda: me.seen.me.heading == "D")
        await me.press("space")
        await me.lets_pass(2)
        stopped_at = me.seen.me.tile
        await me.lets_pass(7)
        assert me.seen.me.tile == stopped_at
        assert me.app.visit.id == 1


class Wire:
    """Stands in for the connection: a real round, stepped by hand so that timing is exact."""

    def __init__(self):
        self.round, self.steer, self.sent = new_round(1), "stop", 0
        self.steering = Steering(self)

    def send(self, kind, steer):
        self.steer, self.sent = steer, self.sent + 1

    def press(self, steer, tick=None):
        self.steering.press(steer, observe(self.round, tick))

    def run(self, ticks):
        for _ in range(ticks):
            self.round.step([self.steer, "stop"])
            self.steering.age(self.round.tick)
        return self.round.players[0].tile


def observe(round_, tick=None):
    state = game.FrameWriter(round_).whole(round_.tick if tick is None else tick)
    setup = {"mode": "classic", "length": 900, "maze": round_.maze.rows(), "state": state}
    return Tracker(setup).observe()


@pytest.mark.parametrize(("steps_early", "turns"), [(1, True), (4, True), (6, False)])
def test_a_blocked_turn_is_remembered_for_half_a_second(steps_early, turns):
    wire = Wire()
    wire.round.maze = game.Maze(
        game.paint({" ": game.box(1, 1, 29, 1) | game.box(9, 1, 9, 9) | game.box(10, 10, 20, 16)})
    )
    wire.round.ghosts.clear()
    wire.round.pellets.clear()
    wire.press("R", tick=-30)  # in the countdown
    wire.run(8 - steps_early)
    wire.press("D")
    assert (wire.run(9) // 31 > 1) == turns


def test_a_held_key_is_sent_once():
    wire = Wire()
    for _ in range(20):
        wire.press("R")
        wire.run(1)
    assert wire.sent == 1


@synchronous
async def test_watching_joining_in_and_the_curse(serve):
    server = serve(rules=QUICK | {"curse_ticks": 31})
    first = server.join(name="One")
    first.send("mode", mode="cursed")
    first.expect("room", mode="cursed")
    server.join(name="Two", bot=True)
    async with terminal(server, watch=True) as me:
        await me.sees("One", "Two bot", "Watching.", "Key for each way")
        await me.until(lambda: me.seen.omen)
        await me.until(lambda: me.screen.count(" + ") == 2)  # this compass and the next
        await me.press("j")
        await me.sees("You play next.")
        await me.press("l")
        await me.sees("J Join in")
        await me.press("enter", "x", "escape", "j")
        await me.sees("L Leave")
        server.stop()
        await me.until(lambda: me.app.return_code == 1)
        assert me.app.problem == "The host stopped the game."


@synchronous
async def test_four_in_a_brawl(serve):
    server = serve("--round-seconds", 1, rules=QUICK)
    async with terminal(server, name="Near") as me:
        await me.sees("Player 2  free")
        server.join(name="Far").send("mode", mode="brawl")
        await me.sees("G Start now", "Mode: brawl", "U CPUs: 0")
        assert "Teams" not in me.screen
        await me.press("u")
        await me.sees("U CPUs: 1", "Player 3  CPU (easy)")
        await me.press("u")
        await me.sees("U CPUs: 2", "Player 4  CPU 2")
        await me.press("8")
        await me.sees("Near", "Far", "CPU 1", "CPU 2", "Space Stop")
        await me.sees("Dots Ghosts Caught Score Wins", "1. ", "Y Rematch")
        assert me.app.visit.room["level"] == "hard"


@synchronous
async def test_a_newcomer_gets_the_lobby_and_is_ready_only_by_a_press(serve):
    server = serve("--round-seconds", 1, rules=QUICK)
    pals = [server.join(name="Ann"), server.join(name="Bo")]
    for pal in pals:
        await asyncio.to_thread(pal.result)
    pals[0].send("rematch")
    async with terminal(server, name="Near") as me:
        await me.sees("Y Ready", "PAC-MAN DUEL", "Ann is ready.")
        await me.sees_lines({2: " Player 1  Ann +Ready", 3: " Player 2  Bo {30}"})
        assert "Score" not in me.screen
        pals[1].send("rematch")
        await me.sees("Ann and Bo are ready.")
        await me.press("y")
        await me.sees("Score Wins", "@ Near (you)", "Y Rematch")


@synchronous
async def test_anyone_but_the_leader_presses_start_now_twice(serve):
    server = serve(rules=QUICK)
    leader, _ = server.join(ready=True), server.join(ready=True)
    async with terminal(server) as me:
        await me.sees("G Start now")
        await me.press("g")
        await me.sees("Press G again")
        await me.press("y")
        await me.sees("Waiting for")
        leader.expect("room", lambda room: room["people"][-1]["rematch"], starts_in=None)
        await me.press("g", "g")
        await me.sees("Space Stop")


@synchronous
async def test_typing_holds_the_count_and_a_refused_line_comes_back(serve):
    server = serve(limits={"CHAT_RATE": (1, 0.001)})
    async with terminal(server, name="Near") as me:
        await me.sees("Solo starts in")
        await me.press("enter")
        await me.until(lambda: "Solo starts in" not in me.screen)
        await me.press("space", "enter")
        await me.sees("Solo starts in")  # an empty line's refusal would stand in its place
        assert me.app.notice == ""
        await me.press("h", "enter", "a", "enter")
        await me.sees("Near: a")
        me.app.connection.send("chat", text="refused")  # not the line that was typed last
        await me.sees("Not sent: refused")
        assert me.app.say.value == "refused"


@synchronous
async def test_eight_gather_and_play_in_teams_on_80_by_24_without_colour(serve, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    server, names = serve("--round-seconds", 1, rules=QUICK), [f"Pal {n}" for n in "BCDEFGH"]
    async with terminal(server, name="Near") as me:
        await me.sees("Start Solo")
        pals = [server.join(name=name) for name in names[:2]]
        await me.sees("T Teams: off", "G Start now")
        assert "free" not in me.screen
        await me.press("t")
        pals += [server.join(name=name) for name in names[2:]]
        await me.sees("T Teams: on", "Player 8  Pal H", "● Circles", "■ Squares", "caught −5")
        assert "CPUs" not in me.screen
        await me.press("g")
        await me.sees_lines({0: "● ", 1: "■ ", 2: "▄" * COLUMNS, 23: ".*Enter opens the chat"})
        assert all(name in me.screen for name in ["Near", *names])
        assert any(each.style.dim for each in me.strips[2] if "▄" in each.text)
        outcome = await asyncio.to_thread(pals[0].result)
        await me.sees(outcome["headline"], "● Circles", "■ Squares", "@ Near (you)", "8 Pal H")


@synchronous
async def test_it_fits_80_by_24_and_says_when_it_does_not(serve):
    server = serve(rules=QUICK)
    async with terminal(server, size=(79, 24)) as me:
        await me.sees("too small", "79 x 24", "80 x 24")
        await me.until(lambda: me.app.visit.person(1).get("ready") is False)
        await me.pilot.resize_terminal(80, 24)
        await me.sees("Start Solo")
        await me.press("p")
        await me.sees_lines({1: "▄" * COLUMNS, 19: "▀" * COLUMNS, 23: ".*Enter opens the chat"})
        await me.pilot.resize_terminal(80, 32)
        await me.sees_lines({27: "█" * COLUMNS})


def test_problems_are_one_plain_line(serve, tmp_path):
    server = serve("--url", "https://game.example.org", "--pin", "123456")
    program = ROOT / "clients/terminal.py"
    for arguments, expected in {
        (program, server.url, "--pin", "1111"): "That PIN is wrong",
        ("-m", "clients.terminal", server.url, "--pin", "123 456"): "needs a terminal",
        ("-S", program): 'pip install ".[terminal]"',  # -S hides installed packages
    }.items():
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env={"HOME": str(tmp_path), "PYTHONPATH": str(ROOT) if "-m" in arguments else ""},
            input="",
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
        assert expected in done.stderr
