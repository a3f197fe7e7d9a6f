"""Which command runs a project's tests, and whether the user has turned trials on for it."""

from pathlib import Path

from msgspec.structs import replace

from workbench import storage
from workbench.config import Settings
from workbench.verify import runners
from workbench.verify.project_files import ProjectFiles


class _Stored(storage.Stored):
    on: bool = False
    test_command: str | None = None  # None until the user has said
    calibrated: bool = False


class TestChoice:
    """Every method reads or writes files, so call it in a thread."""

    def __init__(self, settings: Settings, root: Path) -> None:
        self._settings = settings
        self._file = storage.project_folder(root) / "trials.json"
        self._stored = _Stored()
        self._just_chosen: str | None = None  # The user saw the setting, so this answer beats it.

    def load(self) -> bool:
        """Returns whether trials are on in this project."""
        self._stored = storage.load(self._file, _Stored)
        return self._stored.on

    @property
    def was_asked(self) -> bool:
        return self._file.exists()

    @property
    def wants_no_tests(self) -> bool:
        return self._chosen() == ""

    def save(self, trials_on: bool, command: str | None) -> None:
        kept = self._stored.test_command if command is None else command
        self._just_chosen = command
        self._stored = replace(self._stored, on=trials_on, test_command=kept)
        storage.save(self._file, self._stored)

    @property
    def is_calibrated(self) -> bool:
        return self._stored.calibrated

    def note_calibrated(self) -> None:
        self._stored = replace(self._stored, calibrated=True)
        storage.save(self._file, self._stored)

    def command(self, files: ProjectFiles) -> str:
        """The setting, or what the user agreed to, or else what the project's files show."""
        return runners.find(files) if (chosen := self._chosen()) is None else chosen

    def _chosen(self) -> str | None:
        if self._just_chosen is not None:
            return self._just_chosen
        return self._settings.test_command or self._stored.test_command
