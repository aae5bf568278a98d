from collections.abc import Iterable, Sequence


def table(heading: Sequence[str], rows: Iterable[Sequence[str | float]]) -> str:
    def cell(value: str | float) -> str:
        return value if isinstance(value, str) else f"{value:,.0f}" if value >= 100 else f"{value:.1f}"

    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in (heading, ["---"] * len(heading), *rows))
