"""A real server whose time is interfered with. A slow machine cannot break these bounds."""

import signal
import time

from game import SECOND, SILENCE_TICKS


def assert_plays_on_at_its_pace(player, since, first_tick):
    """Three more seconds of frames come, none missing, and none before its time."""
    player.expect("frame", tick=first_tick + 3 * SECOND)
    assert time.monotonic() - since > 2.6
    assert [frame[0] for frame in player.frames] == list(range(-29, len(player.frames) - 29))


def test_a_suspension_causes_no_burst_and_drops_nobody(serve):
    server = serve()
    one, _ = server.join(), server.join()
    one.expect("frame", tick=5)
    server.process.send_signal(signal.SIGSTOP)
    time.sleep((SILENCE_TICKS + 5) / SECOND)  # longer than any silence that is allowed
    last_tick, woken_at = one.frames[-1][0], time.monotonic()
    server.process.send_signal(signal.SIGCONT)
    assert_plays_on_at_its_pace(one, woken_at, last_tick)
    assert server.health()["sockets"] == 2


def test_a_wall_clock_that_jumps_changes_nothing(serve):
    server, started_at = serve(fault="wild_wall_clock"), time.monotonic()
    one, _ = server.join(), server.join()
    assert_plays_on_at_its_pace(one, started_at, -30)
