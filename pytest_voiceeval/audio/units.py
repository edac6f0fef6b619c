"""The timeline's units. Apart from `pcm`, so that reading a record needs no numpy."""

RATE = 16_000
FRAME = RATE // 50
FRAME_SECONDS = FRAME / RATE


def to_samples(seconds: float) -> int:
    return round(seconds * RATE)


def to_ms(samples: float) -> float:
    return samples * 1000 / RATE


def clock_time(samples: int) -> str:
    """A moment in a call as people read it: `0:41`."""
    minutes, seconds = divmod(samples // RATE, 60)
    return f"{minutes}:{seconds:02}"
