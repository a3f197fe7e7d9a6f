"""Published packages that tasks start from, fetched once and kept in the user's cache."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from platformdirs import user_cache_path

CACHE = user_cache_path("workbench-benchmarks")


def fetched(pin: str) -> Path:
    """The folder that holds the code of a wheel, given as `name==version`."""
    folder = CACHE / pin
    if folder.is_dir():
        return folder
    CACHE.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=CACHE) as scratch:
        pip = sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary", ":all:"
        if subprocess.run([*pip, pin], cwd=scratch, check=False).returncode:
            raise SystemExit(f"Could not fetch {pin}. Check the network.")
        with ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            code = [name for name in wheel.namelist() if ".dist-info/" not in name]
            wheel.extractall(Path(scratch, "code"), code)
        Path(scratch, "code").rename(folder)
    return folder
