"""Installing a copy of Ollama from conda-forge into our own data folder."""

import importlib.util
import shutil

from workbench import storage
from workbench.models import local_server
from workbench.models.ollama import Progress
from workbench.problem import Problem

_OLDEST = "0.12.6"  # from here on, Ollama honours `truncate` and `shift`


def require_setup_extra(module: str) -> None:
    if not importlib.util.find_spec(module):
        raise Problem(
            "That needs the `setup` extra. In Workbench's checkout, with the Python that runs it: "
            "python -m pip install '.[setup]'"
        )


async def install(progress: Progress) -> None:
    import rattler
    from rattler import exceptions

    folder, cache = local_server.private_folder(), storage.data_folder() / "downloads" / "conda"
    machine = rattler.VirtualPackage.detect()
    specs = [f"ollama >={_OLDEST}"]  # on a Mac the one build uses Metal
    if any(package.into_generic().name.normalized == "__cuda" for package in machine):
        specs.insert(0, f"ollama >={_OLDEST} cuda*")
    try:
        for spec in specs:
            progress("choosing a build", 0, 0)
            try:
                gateway = rattler.Gateway(cache_dir=cache)
                records = await rattler.solve(
                    ["conda-forge"], [spec], gateway, virtual_packages=machine
                )
                break
            except exceptions.SolverError:
                if spec == specs[-1]:
                    raise
        progress(
            f"installing {next(r.file_name for r in records if r.name.normalized == 'ollama')}",
            0,
            0,
        )
        await rattler.install(records, folder, cache, show_progress=False)
    except BaseException as error:  # rattler's errors have no common base
        shutil.rmtree(folder, ignore_errors=True)  # half a copy must not be taken for one
        if not isinstance(error, Exception):
            raise
        raise Problem(
            f"Could not install Ollama: {error}. Check the network, or get it from ollama.com."
        ) from None
    shutil.rmtree(cache, ignore_errors=True)
