"""Run benchmarks by topic and print a Markdown table for each."""

import argparse
import importlib
import pkgutil

import benchmarks
from benchmarks.harness import Row

COLUMNS = ("Case", "Time", "Peak MB", "Peer", "Peer's time", "Ratio", "Target", "Note")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def cells(row: Row) -> tuple[str, ...]:
    return (
        row.case,
        duration(row.seconds),
        "" if row.megabytes is None else f"{row.megabytes:.0f}",
        row.peer,
        duration(row.peer_seconds),
        "" if row.speedup is None else f"{float(f'{row.speedup:.3g}'):g}×",
        "" if row.target is None else f"{row.target:.3g}×{' **missed**' * row.missed}",
        row.note,
    )


def main() -> None:
    modules = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    topics = [name for name in modules if name not in ("__main__", "harness")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"any of {', '.join(topics)}; default: all")
    chosen = parser.parse_args().topics or topics
    if unknown := set(chosen) - set(topics):
        parser.error(f"no such topic: {', '.join(sorted(unknown))}")
    for topic in chosen:
        print(f"\n## {topic}\n\n| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
        for row in importlib.import_module(f"benchmarks.{topic}").measure():
            print(f"| {' | '.join(cells(row))} |", flush=True)


if __name__ == "__main__":
    main()
