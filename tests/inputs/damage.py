"""Seeded damage to a file's bytes."""

MARKS = [bytes([mark]) for mark in b"\"',;:[]{}<>|\\\n\r\t -.e019\x00\xff"]
WORDS = [b"NaN", b"inf", b"null", b"1e999", b"-1", b"9" * 30, b"\xef\xbb\xbf", b"\\ud800", b"\xc2\xb2", b"\n\n"]


def mutated(data, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randint(0, len(data))
        stop = start + rng.choice([0, 0, 1, 1, 1, 3, 12, 40, len(data)])
        elsewhere = rng.randint(0, len(data))
        new = rng.choice([b"", rng.choice(MARKS), rng.choice(WORDS), rng.randbytes(1), data[elsewhere:][:20]])
        data = data[:start] + new + data[stop:]
    return data
