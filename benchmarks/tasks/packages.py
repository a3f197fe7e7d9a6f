"""Published packages that tasks start from, fetched once and kept in the user's cache."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from platformdirs import user_cache_path


def fetched(pin: str) -> Path:
    """The folder that holds the code of `name==version`. Only a wheel is taken: nothing runs."""
    folder = user_cache_path("workbench-benchmarks") / pin
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--dest", scratch]
        words = [sys.executable, "-m", "pip", "download", *options, pin]
        done = subprocess.run(words, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise SystemExit(f"pip could not fetch {pin}. Check the network.\n{done.stderr}")
        with ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            code = [name for name in wheel.namelist() if ".dist-info/" not in name]
            wheel.extractall(Path(scratch, "code"), code)
        Path(scratch, "code").rename(folder)
    return folder
