"""The ticker's arithmetic, on a pretend clock."""

import asyncio
from contextlib import suppress
from itertools import pairwise
from types import SimpleNamespace

import pytest

import game
from harness import run_async


def run_ticker(monkeypatch, work, oversleep, ticks=100):
    """When each tick began, and each sleep asked for. Both arguments map a tick to seconds."""
    clock, starts, sleeps = SimpleNamespace(now=500.0), [], []

    def tick():
        starts.append(clock.now)
        clock.now += work(len(starts))

    async def sleep(seconds):
        sleeps.append(seconds)
        clock.now += seconds + oversleep(len(starts))
        if len(starts) == ticks:
            raise asyncio.CancelledError

    hub = game.Hub(None, None, game.Rules(), game.RoomRules())
    hub.rooms["main"] = object()
    hub.occupied.set()
    # The stand-in has no wall clock, so the ticker cannot depend on one.
    monkeypatch.setattr(game, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(game, "asyncio", SimpleNamespace(sleep=sleep))
    with suppress(asyncio.CancelledError):
        run_async(hub.run_ticker(game.SECOND, tick))
    return starts, sleeps


@pytest.mark.parametrize("work", [0, 0.03, 0.09])
def test_ten_ticks_a_second_whatever_the_work_and_with_no_drift(monkeypatch, work):
    starts, _ = run_ticker(monkeypatch, lambda _: work, lambda _: 0.002, ticks=1001)
    assert starts[-1] - starts[0] == pytest.approx(100, abs=0.003)


@pytest.mark.parametrize("during", ["work", "sleep"])
def test_no_burst_after_a_30_s_suspension(monkeypatch, during):
    delays = [lambda tick: 30 * (tick == 50), lambda _: 0]
    starts, _ = run_ticker(monkeypatch, *(delays if during == "work" else delays[::-1]))
    assert min(after - before for before, after in pairwise(starts)) > 0.099


def test_an_overloaded_ticker_never_spins(monkeypatch):
    _, sleeps = run_ticker(monkeypatch, lambda _: 0.15, lambda _: 0)
    assert min(sleeps) > 0
