"""A measured figure. The console shows it beside its target, and the manual without."""

import re
from pathlib import Path
from typing import NamedTuple


class Result(NamedTuple):
    measure: str
    figures: str  # what the value was worked out from
    value: float
    unit: str
    target: float | None = None
    at_most: bool = True

    def row(self) -> str:
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"| {self.measure} | {self.figures} | {value}{self.unit} |"

    def verdict(self) -> str:
        if self.target is None:
            return ""
        met = self.value <= self.target if self.at_most else self.value >= self.target
        return f"{'met' if met else 'MISSED'}: at {'most' if self.at_most else 'least'} {self.target:g}"


def ratio(measure: str, ours: float, other: float, unit: str, target: float | None = None) -> Result:
    figures = " and ".join(f"{one:,.0f}" if one >= 100 else f"{one:.3g}" for one in (ours, other))
    return Result(measure, f"{figures} {unit}", ours / other, "×", target)


def write(results: list[Result], page: Path, heading: str) -> None:
    """In the place of the first table under that heading."""
    before, heading, after = page.read_text().partition(f"\n## {heading}\n")
    rows = ["| Measure | From | Result |", "|---|---|--:|", *(result.row() for result in results), ""]
    page.write_text(before + heading + re.sub(r"(?m)(?:^\|.*\n)+", lambda _: "\n".join(rows), after, count=1))
