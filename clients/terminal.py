#!/usr/bin/env python3
"""Play or watch Pac-Man Duel in a terminal of at least 80 x 24.

python clients/terminal.py URL --pin PIN
"""

import asyncio
import os
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Final

if not __package__:  # run as a file, from any folder
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from clients.common.extras import needs
from clients.live.address import Address, AddressParser, Problem, parse_address
from clients.live.identity import token_for
from clients.live.visit import Visit
from clients.observation import DIRECTIONS, ONWARD, STOP, Json, Observation

with needs("terminal", as_program=__name__ == "__main__"):
    from textual import events, on  # noqa: I001 (first, so that its absence is what is named)
    from rich.text import Text
    from textual.app import App, ComposeResult
    from textual.binding import Binding, BindingType
    from textual.containers import Horizontal, VerticalScroll
    from textual.strip import Strip
    from textual.widget import Widget
    from textual.widgets import Input, Static

    from clients.screen import panels
    from clients.live.connection import Connection
    from clients.screen.drawing import COLOURLESS_WALL_STYLE, COLUMNS, SHORT, TALL, WALL_STYLE
    from clients.screen.drawing import Cast, draw_maze
    from clients.screen.keys import Choice, choices
    from clients.screen.labels import lines
    from clients.screen.result_panel import result
    from clients.screen.scoreboard import scoreboard

SMALLEST: Final = (80, 24)
LINES_BESIDES_MAZE: Final = SMALLEST[1] - len(SHORT)
TURN_TICKS: Final = 5  # how long a blocked turn is remembered
NOTICE_SECONDS: Final = 4
CHAT_LINES: Final = 100
PRESS_AGAIN: Final = "Press G again to start without waiting."
STEERS: Final = {
    **dict(zip(("up", "right", "down", "left"), DIRECTIONS, strict=True)),
    **dict(zip("wdsa", DIRECTIONS, strict=True)),
    "space": STOP,
}


class Steering:
    """Terminals report no key-up. A press steers for a moment, and then the player keeps going."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.steer, self.forget_at = STOP, 0

    def resume(self) -> None:
        """The server stops a player at the start of a round, and during a drop."""
        self.steer = STOP
        self._send(ONWARD)

    def press(self, steer: str, seen: Observation) -> None:
        """A press made while the player cannot move counts from when they can."""
        self.forget_at = max(seen.tick, 0) + max(seen.me.out, seen.me.frozen) + TURN_TICKS
        self._send(steer)

    def age(self, tick: int) -> None:
        if self.steer != STOP and tick >= self.forget_at:
            self._send(ONWARD)

    def _send(self, steer: str) -> None:
        if steer != self.steer:  # a held key repeats faster than the server allows
            self.steer = steer
            self.connection.send("input", steer=steer)


class MazeView(Widget):
    strips: tuple[Strip, ...] = ()

    def show(self, visit: Visit, seen: Observation, wall_style: str) -> None:
        rows = TALL if self.app.size.height >= len(TALL) + LINES_BESIDES_MAZE else SHORT
        picture = draw_maze(seen, Cast(visit.looks, visit.seat), visit.rules, rows, wall_style)
        self.strips = tuple(Strip(line, COLUMNS).apply_style(self.rich_style) for line in picture)
        self.styles.height = len(rows)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        return self.strips[y] if y < len(self.strips) else Strip.blank(COLUMNS, self.rich_style)


class Terminal(App[None]):
    TITLE = "Pac-Man Duel"
    AUTO_FOCUS = None
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    CSS = """
    Screen { background: #0a0a0a; color: #e4e4e4; layers: game cover; overflow: hidden; }
    #scores { height: auto; text-wrap: nowrap; }
    #stage { height: auto; }
    #maze { width: 62; }
    #page { width: 57; padding: 1 2 0 1; max-height: 19; }
    #side { width: 1fr; padding: 1 0 0 1; max-height: 19; text-wrap: nowrap; }
    #status { max-height: 2; padding: 0 1; background: #262626; text-style: bold; }
    #log { height: 1fr; padding: 0 1; scrollbar-size-vertical: 0; }
    #say { padding: 0 1; background: #121212; }
    #say:focus { background: #005f87; }
    #small { layer: cover; height: 100%; background: #0a0a0a; content-align: center middle; }
    """
    # Priority, so that the keys typed right after Enter already belong to the chat.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open_chat", priority=True),
        Binding("escape", "close_chat", priority=True),
        Binding("ctrl+c", "quit", priority=True),
    ]

    def __init__(self, connection: Connection) -> None:
        # With ANSI colours, Textual meets NO_COLOR with the terminal's own two, and not with greys.
        colourless = "NO_COLOR" in os.environ
        super().__init__(ansi_color=colourless)
        self.wall_style = COLOURLESS_WALL_STYLE if colourless else WALL_STYLE
        self.connection, self.visit, self.steering = connection, Visit(), Steering(connection)
        self.chat: deque[Text] = deque(maxlen=CHAT_LINES)
        self.say = Input(placeholder="Enter opens the chat; Esc closes it", id="say", compact=True)
        self.notice = self.problem = ""
        self.fits = True

    def compose(self) -> ComposeResult:
        yield Static(id="scores")
        yield Horizontal(MazeView(id="maze"), Static(id="page"), Static(id="side"), id="stage")
        yield Static(id="status")
        yield VerticalScroll(Static(id="chat"), id="log", can_focus=False)
        yield self.say
        yield Static(id="small")

    def on_mount(self) -> None:
        self.query_one("#log").anchor()
        self.run_worker(self._listen())

    # ---- From the server

    async def _listen(self) -> None:
        """A terminal that fell behind draws only the present."""
        try:
            while True:
                if messages := await asyncio.to_thread(self.connection.receive):
                    for message in messages:
                        self._hear(message)
                    self._draw()
        except Problem as problem:
            self.problem = str(problem)
            self.exit(return_code=1)

    def _hear(self, message: Json) -> None:
        visit, offered = self.visit, set(self.visit.actions)
        visit.hear(message)
        match message["type"]:
            case "welcome":
                self.say.max_length = visit.rules["chat_length"]
                self.chat.clear()
                self.chat.extend(map(panels.chat_line, message["chat"]))
                self._send_attention()
            case "chat":
                self.chat.append(panels.chat_line(message))
            case "round" if visit.seat is not None:
                self.steering.resume()
                if len(message["ids"]) > 1 and message["state"][0] < 0:
                    self.bell()
            case "frame":
                self.steering.age(message["frame"][0])
            case "room" if "duel" in set(visit.actions) - offered:
                self.bell()
            case "error":
                self._show_refusal(message)

    def _show_refusal(self, error: Json) -> None:
        if not self.say.value:
            self.say.value = error.get("text", "")
        self._show_notice(error["message"])

    # ---- From the keyboard

    def on_key(self, event: events.Key) -> None:
        if self.focused is self.say:
            return
        key, seen = event.key.lower(), self.visit.observe()
        if key in STEERS and seen and self.visit.playing:
            self.steering.press(STEERS[key], seen)
        for choice in choices(self.visit):
            if key == choice.key:
                self._choose(choice)

    def _choose(self, choice: Choice) -> None:
        """Anyone but the leader presses Start now twice."""
        is_leader = self.visit.room["leader"] == self.visit.id
        if choice.kind == "start" and not is_leader and self.notice != PRESS_AGAIN:
            self._show_notice(PRESS_AGAIN)
        else:
            self.notice = ""
            self.connection.send(choice.kind, **choice.fields)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (action == "open_chat" and self.focused is self.say)

    def action_open_chat(self) -> None:
        self.set_focus(self.say)

    def action_close_chat(self) -> None:
        self.set_focus(None)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if not self.visit.room:
            return  # during a drop it would be lost, so it stays in the box
        if event.value.strip():
            self.connection.send("chat", text=event.value)
        self.say.clear()
        self.set_focus(None)

    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    def _send_attention(self) -> None:
        """As for a page, the room holds back a round that could not be seen, or during typing."""
        is_looking = self.fits and self.focused is not self.say
        self.connection.send("ready", ready=is_looking, why="busy" if self.fits else "away")

    # ---- To the screen

    def on_resize(self, event: events.Resize) -> None:
        fits = event.size.width >= SMALLEST[0] and event.size.height >= SMALLEST[1]
        if fits != self.fits:
            self.fits = fits
            self._send_attention()
        self.call_after_refresh(self._draw)

    def _show_notice(self, words: str) -> None:
        self.notice = words
        self.set_timer(NOTICE_SECONDS, lambda: setattr(self, "notice", ""))
        self._draw()

    def _draw(self) -> None:
        if not self.is_running:  # a frame may arrive while quitting takes the widgets away
            return
        visit = self.visit
        seen = visit.observe() if visit.screen != "lobby" else None
        on_show = seen if visit.screen == "round" else None
        maze = self.query_one(MazeView)
        maze.display = on_show is not None
        self.query_one("#page").display = on_show is None
        self.query_one("#small").display = not self.fits
        if on_show:
            maze.show(visit, on_show, self.wall_style)
        else:
            self._write("page", result(visit) if seen else panels.lobby(visit))
        self._write("scores", scoreboard(visit, seen))
        self._write("side", panels.sidebar(visit, on_show))
        status = self.notice or panels.status(visit, seen, chatting=self.focused is self.say)
        self._write("status", Text(status))
        self._write("chat", lines(*self.chat))
        self._write("small", panels.too_small(self.size, SMALLEST))

    def _write(self, name: str, text: Text) -> None:
        """Laying out the screen again is slow, and the scores change on most ticks."""
        widget = self.query_one(f"#{name}", Static)
        if (shown := widget.content) != text:
            same_height = str(shown).count("\n") == text.plain.count("\n")
            widget.update(text, layout=not (name == "scores" and same_height))


def connection_to(address: Address, **hello: object) -> Connection:
    """A hello with no `ready` would press Ready, before the person had seen the lobby."""
    return Connection(address, ready=True, **hello)


def main() -> None:
    parser = AddressParser("Play or watch Pac-Man Duel in a terminal.")
    parser.add_argument("--name", default="", help="what others see you as")
    parser.add_argument("--watch", action="store_true", help="watch, and do not play")
    options = parser.parse()
    try:
        address = parse_address(options.url, options.pin, options.room)
        watch = options.watch or not sys.stdin.isatty()  # never join a round only to forfeit it
        hello = {"name": options.name, "watch": watch, "token": token_for(address, "me")}
        with suppress(KeyboardInterrupt), connection_to(address, **hello) as connection:
            if not sys.stdin.isatty():
                raise Problem("This client needs a terminal. For a program, see agent.py.")
            app = Terminal(connection)
            app.run()
            sys.exit(app.problem or app.return_code)
    except Problem as problem:
        sys.exit(str(problem))


if __name__ == "__main__":
    main()
