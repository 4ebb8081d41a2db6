"""Runs the suites of bench/suites, each of which has `rows() -> Iterator[Row]`."""
import importlib
import multiprocessing
import sys
from pathlib import Path

from measure import processor


def run_suite(name: str) -> None:
    for row in importlib.import_module(f"suites.{name}").rows():
        print(row, flush=True)


def main(chosen: list[str]) -> None:
    suites = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("*.py"))
    for name in chosen:
        if name not in suites:
            sys.exit(f"There is no suite {name}. The suites are: {', '.join(suites)}")
    print(f"Processor: {processor()}")
    print(f"{'':<50} {'Sillage':>9} {'':<5} {'peer':>12} {'':>9} {'peer/ours':>9}",
          flush=True)
    failed = []
    for name in chosen or suites:
        # A process has no network after its first sandbox, and a suite may have a peer to fetch.
        process = multiprocessing.Process(target=run_suite, args=[name])
        process.start()
        process.join()
        if process.exitcode:
            failed.append(name)
    if failed:
        sys.exit(f"These suites failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
