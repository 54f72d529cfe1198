"""When to compact, and to what size. The Hermes plugin runs a copy, so this imports nothing."""

MIN_RESERVE_TOKENS = 1_024
MAX_RESERVE_TOKENS = 16_384


def threshold(context_window: int, reserve: int | None = None) -> int:
    """The window, less the reply's reserve and a tenth for whatever the next turn brings."""
    if reserve is None:
        reserve = min(max(context_window // 8, MIN_RESERVE_TOKENS), MAX_RESERVE_TOKENS)
    return context_window - reserve - context_window // 10


def target(threshold: int, fixed: int) -> int:
    """Leaves free half of the room that compaction has a say in. `fixed` is what must stay."""
    return min(threshold, (threshold + fixed) // 2)
