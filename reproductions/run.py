#!/usr/bin/env python3
"""Tries the bugs of SQLite that Shakedown has found on a library, without Shakedown.

It needs Linux, and a library with FTS5 and R-trees. The exit status is 1 if a bug is missing from
a release in which it was seen, or shows in one in which it wasn't.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import calls  # noqa: F401 (it lists its bugs)
import crashes  # noqa: F401
import library
from bug import BUGS, of_script

BUGS.extend(map(of_script, sorted(Path(__file__).resolve().parent.glob("sql/*.sql"))))


def answer_of(index: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        return BUGS[index].steps()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="a shared library, such as libsqlite3.so")
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all bugs")
    arguments = parser.parse_args()
    for unknown in set(arguments.names) - {bug.name for bug in BUGS}:
        parser.error(f"there is no bug {unknown}")
    try:
        version = library.load(arguments.library)
    except (OSError, AttributeError) as error:
        parser.error(str(error))
    is_known = any(version in bug.seen_in for bug in BUGS)
    chosen = [it for it in enumerate(BUGS) if not arguments.names or it[1].name in arguments.names]
    shown, surprises = 0, []
    # One bug spoils its process, and others leave connections open.
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for index, bug in chosen:
            answer = pool.apply(answer_of, (index,))
            shows = bug.shows_in(answer)
            state = "shows" if shows else "absent" if answer == bug.should_give else "unclear"
            detail = f"{answer!r:.60}, not {bug.should_give!r}" if state != "absent" else ""
            print(f"{state:8}{bug.name:36}{detail}".rstrip(), flush=True)
            shown += shows
            if is_known and shows != (version in bug.seen_in):
                surprises.append(bug.name)
    print(f"{shown} of {len(chosen)} show in SQLite {version}")
    if surprises:
        print(f"not as listed for this release: {', '.join(surprises)}", file=sys.stderr)
    return 1 if surprises else 0


if __name__ == "__main__":
    sys.exit(main())
