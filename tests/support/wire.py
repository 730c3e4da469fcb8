"""WebSocket by hand, for clients that must misbehave or cost next to nothing."""

import json
import socket
import struct
from contextlib import suppress


def upgrade_request(room):
    return (
        f"GET /ws?room={room} HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\n"
        "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    ).encode()


def frame(text, opcode=1, last=True):
    """A client's frame, masked with zeros."""
    data = text.encode()
    size = bytes([128 | len(data)]) if len(data) < 126 else struct.pack("!BH", 254, len(data))
    return bytes([last << 7 | opcode]) + size + bytes(4) + data


def message(kind, **fields):
    return frame(json.dumps({"type": kind, **fields}, separators=(",", ":")))


def raw_socket(port, room, **hello):
    """A plain socket that has shaken hands and said hello."""
    plain = socket.create_connection(("127.0.0.1", port), timeout=20)
    plain.sendall(upgrade_request(room))
    assert b" 101 " in plain.recv(4096)
    plain.sendall(message("hello", version=1, **hello))
    return plain


def read_to_end(plain):
    plain.settimeout(20)
    data = b""
    with suppress(ConnectionError):
        while chunk := plain.recv(65536):
            data += chunk
    return data
