"""Where a game is, from what a person pasted on the command line."""

import argparse
import re
import sys
from typing import Final, NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

DEFAULT_PORT: Final = 19265
NEARBY_HOST: Final = re.compile(r"[^.]+|[0-9.]+|.*\.(local|lan)")


class Problem(Exception):
    """The game cannot be played. The message is one line, for people."""


class Address(NamedTuple):
    secure: bool
    host: str
    port: int
    room: str
    pin: str
    invite: str = ""  # the long key of an invitation link, which no lockout holds back
    path: str = ""  # under which a proxy serves the game

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def socket_url(self) -> str:
        invite = {"invite": self.invite} if self.invite else {}
        query = urlencode({"room": self.room, "pin": self.pin, **invite}, errors="replace")
        return f"{'wss' if self.secure else 'ws'}://{self}{self.path}/ws?{query}"


def parse_address(url: str = "", pin: str = "", room: str = "") -> Address:
    """`pin` and `room` win over those in the URL. With no URL it is the game on this computer."""
    url = url.strip().strip("<>") or "localhost"
    try:
        parts = urlsplit(url if re.match(r"\w+://", url) else f"//{url}")
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        if parts.scheme not in ("", "http", "https", "ws", "wss"):
            raise ValueError
        if not re.fullmatch(r"[\w.:-]+", host):
            raise ValueError
    except ValueError:
        raise Problem(f"{url!r} is not an address like http://192.168.1.20:19265.") from None
    secure = parts.scheme in ("https", "wss")
    if not parts.scheme and not port:  # a bare name is a neighbour's game, or else a tunnel
        secure, port = (False, DEFAULT_PORT) if NEARBY_HOST.fullmatch(host) else (True, 443)
    query = dict(parse_qsl(parts.query.rstrip("/")))
    digits = re.sub(r"[\s-]", "", pin or query.get("pin", ""))
    port = port or (443 if secure else 80)
    path = re.sub(r"(/(ws|tv|daily))?/*$", "", parts.path)
    room, invite = room or query.get("room", ""), query.get("invite", "")
    return Address(secure, host, port, room, digits, invite, path)


class AddressParser(argparse.ArgumentParser):
    """The arguments that both network clients take."""

    def __init__(self, description: str) -> None:
        super().__init__(description=description)
        add = self.add_argument
        add("url", nargs="?", default="", help="the host's link; by default, the local game")
        add("--pin", default="", help="the PIN, unless the link has it")
        add("--room", default="", help="the room, unless the link has it")

    def parse(self) -> argparse.Namespace:
        """A PIN is shown as 123 456, so `--pin 123 456` needs no quotes."""
        words = sys.argv[1:]
        if "--pin" in words:
            at = words.index("--pin") + 1
            while words[at + 1 :] and words[at + 1].isdigit():
                words[at] += words.pop(at + 1)
        return self.parse_args(words)
