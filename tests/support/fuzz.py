"""Seeded damage to JSON values and to bytes."""

JUNK = [None, True, -1, 2**70, 0.5, float("nan"), "", "U", "x" * 300, "\ud800\x1b[2J", [], {}, [[]]]


def mangle(value, rng):
    """A copy with one part, at any depth, replaced by junk."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(JUNK)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy = value.copy()
    copy[key] = mangle(value[key], rng)
    return copy


def scramble(data, rng):
    """A copy with a few bytes overwritten, added or cut."""
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(data))
        piece = rng.choice([b"", b"%", b"%ff", b"[", b"\x00", b"../", b"\r\n", rng.randbytes(2)])
        data[start : start + rng.randint(0, 2)] = piece
    return bytes(data)
