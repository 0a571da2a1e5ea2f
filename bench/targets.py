"""Results beside their targets, as a table and as a chart."""

import math
import re
from html import escape
from pathlib import Path
from typing import NamedTuple

_ROW, _LEFT, _WIDTH, _TOP = 24, 500, 920, 44
_MOST_DOUBLINGS = 3


class Result(NamedTuple):
    measure: str
    figures: str  # what the value was worked out from
    value: float
    unit: str
    target: float
    at_most: bool = True

    @property
    def margin(self) -> float:
        """1 is just on target, and 2 twice as good."""
        ratio = max(self.value, 1e-9) / max(self.target, 1e-9)
        return 1 / ratio if self.at_most else ratio

    @property
    def reached(self) -> str:
        return f"{self.value:,.0f}{self.unit}" if self.value >= 100 else f"{self.value:.3g}{self.unit}"

    @property
    def wanted(self) -> str:
        return f"at {'most' if self.at_most else 'least'} {self.target:g}{self.unit}"

    def row(self) -> str:
        reached = self.reached if self.margin >= 1 else f"**{self.reached}, missed**"
        return f"| {self.measure} | {self.figures} | {reached} | {self.wanted} |"


HEAD = "| Measure | From | Result | Target |\n|---|---|--:|--:|"


def write(results: list[Result], docs: Path) -> None:
    """Into the benchmarks page, in the place of its first table."""
    page, table = docs / "benchmarks.md", "\n".join([HEAD, *(result.row() for result in results)]) + "\n"
    page.write_text(re.sub(r"(?m)(?:^\|.*\n)+", lambda _: table, page.read_text(), count=1))
    (docs / "benchmarks.svg").write_text(chart(results))


def chart(results: list[Result]) -> str:
    """A bar for each, from its target: to the right where it is met."""
    step, height = 70, _TOP + _ROW * len(results) + 12
    zero = _LEFT + step
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" font-size="12" '
        'font-family="system-ui, sans-serif" fill="#1b1c22">',
        f'<rect width="{_WIDTH}" height="{height}" rx="8" fill="#fff"/>',
    ]
    for doublings, words in ((-1, "2× worse"), (0, "target"), (1, "2× better"), (2, "4×"), (3, "8× or more")):
        x, colour = zero + doublings * step, "#e4e4ea" if doublings else "#1b1c22"
        parts.append(f'<text x="{x}" y="24" text-anchor="middle" fill="#666a78">{words}</text>')
        parts.append(f'<path d="M{x} 32V{height - 10}" stroke="{colour}"/>')
    for number, result in enumerate(results):
        y, reach = _TOP + number * _ROW, step * min(max(math.log2(result.margin), -1), _MOST_DOUBLINGS)
        bar = f'x="{zero + min(reach, 0):.1f}" y="{y - 4}" width="{max(abs(reach), 2):.1f}" height="14"'
        parts += [
            f'<text x="{_LEFT - 12}" y="{y + 7}" text-anchor="end">{escape(result.measure)}</text>',
            f'<rect {bar} fill="{"#2f9e6b" if reach >= 0 else "#d8474e"}"/>',
            f'<text x="{zero + max(reach, 0) + 8:.1f}" y="{y + 7}">{result.reached} '
            f'<tspan fill="#666a78">({result.wanted})</tspan></text>',
        ]
    return "\n".join([*parts, "</svg>", ""])
