"""Tables for the terminal."""

from collections.abc import Sequence


def aligned(table: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> list[str]:
    """Its lines, indented. The columns at the places `left` hold words, and the others numbers."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    pads = [str.ljust if place in left else str.rjust for place in range(len(widths))]
    rows = (zip(pads, row, widths, strict=True) for row in table)
    return ["".join(f"  {pad(cell, width)}" for pad, cell, width in row).rstrip() for row in rows]
