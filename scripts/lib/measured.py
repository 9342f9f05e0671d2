"""What `scripts/mutants` and `scripts/coverage` share: the code that they measure, and its build."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# The engine's storage, catalog, row-writing and change code.
MODULES = [f"engine/src/{name}" for name in ["storage", "catalog", "exec/write", "change"]]


def module_of(path):
    """The measured module that a path from the repository's root belongs to, if any."""
    is_test = "tests" in Path(path).with_suffix("").parts
    return next((it for it in MODULES if path.startswith(f"{it}/") and not is_test), None)


def copy_sources(folder):
    """Brings `folder` up to date with the repository. Unchanged files keep their times, for cargo."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        source, copy = ROOT / name, folder / name
        if source.is_file() and not (copy.exists() and copy.read_bytes() == source.read_bytes()):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)


def cargo(folder, *words, environment=None, **options):
    """Runs cargo on a copy, with a target folder of the copy's own."""
    own = {"CARGO_TARGET_DIR": str(folder / "target"), "CARGO_INCREMENTAL": "0"}
    environment = os.environ | own | (environment or {})
    return subprocess.run(["cargo", *words], cwd=folder, env=environment, text=True, **options)


def build(folder, environment=None):
    """Makes a dev build of a copy, which keeps the engine's assertions, and returns the program."""
    if cargo(folder, "build", "--package", "simulator", environment=environment).returncode != 0:
        sys.exit("the build failed")
    return folder / "target" / "debug" / "shakedown"
