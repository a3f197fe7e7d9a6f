"""Skills: folders with a SKILL.md, which the model hears of by name and reads on demand."""

import re
from contextlib import suppress
from dataclasses import dataclass

from workbench import config, storage
from workbench.problem import Problem, explain, nearest
from workbench.visible import one_line
from workbench.workspace import textfile
from workbench.workspace.paths import Workspace, is_secret

PREFIX = "skill:"
_FOLDERS = (f"{config.PROJECT_FOLDER}/skills", ".agents/skills", ".claude/skills")


@dataclass(frozen=True, slots=True)
class Skill:
    about: str
    body: str
    home: Workspace  # the project, or the user's own skill: nothing is read from outside it
    folder: str


def available(workspace: Workspace) -> tuple[dict[str, Skill], list[str]]:
    """The skills by name, and why any cannot be used. The user's own win over a repository's."""
    places: list[tuple[str, Workspace, str]] = []
    for folder in _FOLDERS:
        with suppress(Problem, OSError):
            found = workspace.entries(workspace.admit(folder))
            places += [(e.name, workspace, f"{folder}/{e.name}") for e in found if e.is_dir()]
    own = (path for path in (storage.config_folder() / "skills").glob("*") if path.is_dir())
    places += [(path.name, Workspace(path), ".") for path in own]
    skills, warnings = {}, []
    for name, home, folder in places:
        try:
            if skill := _load(home, folder):
                skills[re.sub(r"[^\w.-]+", "-", name.lower())] = skill
        except (Problem, OSError) as error:
            warnings.append(f"The skill {name} is not used: {explain(error)}")
    return dict(sorted(skills.items())), warnings


def text(workspace: Workspace, path: str) -> str:
    """What `skill:NAME` or `skill:NAME/FILE` holds."""
    name, _, file = path.removeprefix(PREFIX).strip().partition("/")
    skills, _ = available(workspace)
    if not (skill := skills.get(name.lower().replace(" ", "-"))):
        raise Problem(
            f"There is no skill {name}. {nearest(name, skills) if skills else ''}".strip()
        )
    if file:
        return _read(skill.home, f"{skill.folder}/{file}")
    folder = skill.folder if skill.home is workspace else skill.home.root
    return f"{skill.body}\n\n(Its files are in {folder}. Read one as {PREFIX}{name}/FILE.)\n"


def _load(home: Workspace, folder: str) -> Skill | None:
    names = sorted(e.name for e in home.entries(home.admit(folder)) if e.name.lower() == "skill.md")
    if not names:
        return None
    fields, body = front_matter(_read(home, f"{folder}/{names[0]}"))
    about = fields.get("description") or body.partition("\n")[0].lstrip("# ")
    return Skill(one_line(about.strip(), 300), body, home, folder)


def front_matter(text: str) -> tuple[dict[str, str], str]:
    """The YAML fields at the top of a Markdown file, with lower-case keys, and the rest of it."""
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    handler = YAMLHandler()
    try:
        head, body = handler.split(text.strip()) if handler.detect(text.strip()) else ("", text)
    except ValueError:  # The first line is a rule, and nothing closes it.
        head, body = "", text
    try:
        fields = yaml.load(head, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        # People often leave a colon unquoted in a description, which other agents accept.
        fields = dict(line.partition(":")[::2] for line in head.split("\n"))
    pairs = fields.items() if isinstance(fields, dict) else ()
    return {str(key).lower(): value for key, value in pairs if isinstance(value, str)}, body.strip()


def _read(home: Workspace, path: str) -> str:
    name = home.admit(path)
    if is_secret(name):
        raise Problem(f"{path} leads to a secret file.")
    if (found := textfile.read(home, name)) is None:
        raise Problem(f"{path} does not exist.")
    return textfile.plain(found)
