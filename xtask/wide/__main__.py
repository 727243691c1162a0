"""Times everything at two sizes. It exits 1 if an answer was not a success, or if something is left out."""

import argparse
import signal
import sys
import tempfile
import time
from pathlib import Path

from chaos.rig.verdict import Broken

from . import commands, coverage, pages, record, report, routes, tools
from .site import filled
from .stores import Postgres, Sqlite, Store
from .timing import Sheet

STORES: dict[str, type[Store]] = {"SQLite": Sqlite, "PostgreSQL": Postgres}
PARTS = ["tools", *STORES]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m xtask.wide", description=__doc__)
    parser.add_argument("binary", type=lambda path: Path(path).resolve(), help="the orrery to time")
    parser.add_argument("--all", action="store_true", help="print every row, not only the outliers")
    parser.add_argument("--only", choices=PARTS, action="append", help="time only this part; may be repeated")
    parser.add_argument("--usual", type=int, default=100, help="the usual size, in percent of the default")
    parser.add_argument("--seed", type=int, default=1)
    return parser.parse_args()


def time_all(args: argparse.Namespace, folder: Path, sheet: Sheet) -> None:
    parts = args.only or PARTS
    for is_large, size in enumerate((args.usual, args.usual * 10)):
        if "tools" in parts:
            print(f"tools at size {size}", file=sys.stderr)
            tools.time_all(args.binary, folder, size, args.seed, sheet, bool(is_large))
        stores = {name: kind for name, kind in STORES.items() if name in parts}
        rows = record.write(folder / "record.tsv", size * 1000, args.seed) if stores else None
        for name, kind in stores.items():
            print(f"{name} at size {size}", file=sys.stderr)
            assert rows
            with filled(args.binary, folder, kind(), rows, size, args.seed) as site:
                sheet.existing |= coverage.of_server(site.orrery)
                for group, module in (("commands", commands), ("pages", pages), ("routes", routes)):
                    sheet.time(group, name, bool(is_large), module.cases(site), site.cpu)


def main() -> int:
    args, sheet, started = parse(), Sheet(), time.monotonic()
    if not args.binary.is_file():
        sys.exit(f"There is no binary at {args.binary}.")
    # So that the servers are stopped.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="orrery-wide-") as folder:
        # PostgreSQL's own user reads the record from here.
        Path(folder).chmod(0o711)
        try:
            time_all(args, Path(folder), sheet)
            sheet.failures += coverage.gaps(sheet)
        except Broken as why:
            sheet.failures.append(f"the run did not reach its end: {why}")
    report.show(sheet, args.all)
    print(f"\n{len(sheet.failures)} failures in {time.monotonic() - started:.0f} s")
    for failure in sheet.failures:
        print(f"  {failure}")
    return 1 if sheet.failures else 0


sys.exit(main())
