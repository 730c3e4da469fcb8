"""Replay files, as examples to learn from."""

from collections.abc import Iterator
from os import PathLike

from clients.common.engine import game
from clients.common.offline import require
from clients.observation import ACTIONS, STOP, Json, Observation, Tracker


def read_replay(path: str | PathLike[str]) -> list[Json]:
    """The header, the ticks and the result. Raises ValueError if the file is no whole replay."""
    with game.typed_path(path).open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(game.MAX_REPLAY_BYTES)
    try:
        return [record for _, record in game.replay_lines(text)]
    except game.BadReplay as error:
        raise ValueError(f"Cannot read {str(path)!r}: {error}.") from None


def pairs(path: str | PathLike[str], seat: int = 0) -> Iterator[tuple[Observation, int]]:
    """For each tick, what that seat saw, and the number of the action for the move that it made."""
    header, *ticks, _ = read_replay(path)
    require("seat", seat, range(len(header["players"])))
    tracker = Tracker(header)
    for tick in ticks:
        if tick["inputs"][seat] == game.GONE:
            return
        seen = tracker.observe(seat)
        yield seen, ACTIONS.index(move_made(seen, tick["inputs"][seat]))
        tracker.advance(tick["state"])


def move_made(seen: Observation, steer: str) -> str:
    """`onward`, or a blocked turn, keeps the player going if that way is open."""
    onward = seen.action_for(seen.me.heading or STOP)
    return next((action for action in (steer, onward) if action in seen.valid_actions), STOP)
