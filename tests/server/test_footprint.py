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
    room, rounds = sockets.room, []
    person = hub.people.meet(key_of("A"), game.Claim(), taken=[])
    screen, _ = room.arrive(game.Hello(key_of("A")), person)
    room.choose(mode=mode), room.settle()
    for _ in range(2):
        game.MESSAGES["cpu"].act(room, game.Command(screen, screen.members, "easy"))
        hub.tick()
        while room.state.phase != "result":
            hub.tick()
        rounds.append(weakref.ref(room.state.play.round))
    assert [each() for each in rounds] == [None, room.state.play.round]
