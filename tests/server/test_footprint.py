"""What a room holds on to."""

import gc
import weakref

import pytest

import game
from rooms import key_of


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("mode", ["classic", "brawl"])
def test_a_round_is_freed_when_the_next_begins_with_no_collection(no_collector, mode):
    hub = game.Hub(None, None, game.Rules(round_ticks=5), game.RoomRules())
    sockets = hub.rooms["main"] = game.RoomSockets(hub.new_room("main"), hub)
    room = sockets.room
    screen, _ = room.arrive(game.Hello(key_of("A")))
    room.mode, rounds = mode, []
    for _ in range(2):
        game.act(room, "cpu", game.Command(screen, screen.members, "easy"))
        while room.state.phase != "result":
            hub.tick()
        rounds.append(weakref.ref(room.state.play.round))
    assert [each() for each in rounds] == [None, room.state.play.round]
