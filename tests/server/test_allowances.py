"""Whatever one player does, a rival is sent no more than 16 KB a second."""

import base64
import json
import random
import time
from contextlib import suppress
from itertools import count

import pytest
from websockets.exceptions import ConnectionClosed

from game import SECOND
from harness import NO_GHOSTS

TOKEN, SECONDS = "t" * 20, 8


def picture(number):
    return base64.b64encode(random.Random(number).randbytes(3072)).decode()


class Pest:
    """A seated player who leads the room, and comes back on a new socket for each trick."""

    def __init__(self, server):
        self.server, self.client = server, server.join(token=TOKEN, picture=picture(0))

    def come_back(self):
        self.client = self.server.join(token=TOKEN, ticket=self.client.welcome["ticket"])

    def steers(self, _):
        for number in range(110):
            self.client.send("input", steer="LR"[number % 2])

    def pictures(self, number):
        for each in range(3):
            self.client.send("profile", picture=picture(3 * number + each))

    def pictures_from_other_rooms(self, number):
        self.server.join(f"room=r{number}", token=TOKEN, picture=picture(number), watch=True)

    def settings(self, number):
        self.client.send("relaxed", on=bool(number % 2))

    def rounds(self, _):
        for action in ("leave", "queue", "start"):
            self.client.send(action)

    def everything(self, number):
        self.rounds(number), self.settings(number), self.pictures(number), self.steers(number)


@pytest.mark.parametrize("trick", ["steers", "pictures_from_other_rooms", "rounds", "everything"])
def test_a_rival_is_never_flooded(serve, trick):
    server = serve(rules=NO_GHOSTS)
    pest, rival = Pest(server), server.join(picture=picture(1))
    first = rival.expect("ping")["id"]
    heard, pings = 0, []
    for number in count(1):
        pest.come_back()
        with suppress(ConnectionClosed):
            getattr(pest, trick)(number)
        time.sleep(0.1)
        while not rival.inbox.empty():
            message = rival.inbox.get()
            heard += len(json.dumps(message.get("frame", message), separators=(",", ":")))
            pings += [(message["id"], heard)] if message["type"] == "ping" else []
        if pings and pings[-1][0] >= first + SECONDS * SECOND:
            break
    (start, before), (end, after) = pings[1], pings[-1]  # past what is allowed at once
    assert (after - before) * SECOND / (end - start) < 16_000


def test_reconnecting_refills_no_allowance(serve):
    pest = Pest(serve(limits={"CHAT_RATE": (1, 1e-9), "LOOKUP_RATE": (1, 1e-9)}))
    pest.client.send("chat", text="one"), pest.client.send("rooms"), pest.client.expect("rooms")
    pest.come_back()
    pest.client.send("chat", text="two"), pest.client.send("rooms")
    assert [pest.client.expect("error")["code"] for _ in range(2)] == ["chat-rate", "busy"]


def test_the_last_of_many_pictures_does_arrive(serve):
    server = serve(limits={"ROOM_NEWS_RATE": (1000, 4000)})
    pest, rival = Pest(server), server.join()
    rival.expect("frame")
    pest.pictures(1)
    assert rival.expect("player", picture=picture(5))["seat"] == 0
