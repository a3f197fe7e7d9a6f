"""Unseen tasks in the long files of published packages."""

from .task import Task

TASKS = [
    Task(
        name="package-1",
        kind="package",
        prompt="Give the Scheduler class in schedule/__init__.py a job_count() method that "
        "returns how many jobs are scheduled.",
        package="schedule==1.2.2",
        named=["schedule/__init__.py"],
        check="""
            import schedule
            scheduler = schedule.Scheduler()
            same(scheduler.job_count(), 0)
            scheduler.every(5).minutes.do(print)
            scheduler.every().day.do(print)
            same([scheduler.job_count(), len(scheduler.get_jobs())], [2, 2])
            keeps_names("schedule/__init__.py")
        """,
        solution={
            "schedule/__init__.py": (
                "    def cancel_job(self",
                "    def job_count(self):\n        return len(self.jobs)\n\n"
                "    def cancel_job(self",
            )
        },
    ),
    Task(
        name="package-2",
        kind="package",
        prompt="a10n in boltons/strutils.py turns 'cat' into 'c1t', which saves nothing. "
        "Strings shorter than 5 characters should come back unchanged.",
        package="boltons==24.0.0",
        named=["boltons/strutils.py"],
        check="""
            from boltons.strutils import a10n, camel2under
            same([a10n(word) for word in ("", "cat", "frog", "horse")], ["", "cat", "frog", "h3e"])
            same([a10n("internationalization"), camel2under("OneTwo")], ["i18n", "one_two"])
            keeps_names("boltons/strutils.py")
        """,
        solution={"boltons/strutils.py": ("len(string) < 3", "len(string) < 5")},
    ),
    Task(
        name="package-3",
        kind="package",
        prompt="I need a helper is_prerelease(version) in semver.py. It takes a version string "
        "and returns True for something like 1.2.0-rc.1 and False for 1.2.0.",
        package="semver==2.13.0",
        named=["semver.py"],
        check="""
            import semver
            versions = ["1.2.0-rc.1", "1.2.0", "0.3.1-alpha", "10.0.4"]
            same([semver.is_prerelease(each) for each in versions], [True, False, True, False])
            same(str(semver.VersionInfo.parse("1.2.3").bump_minor()), "1.3.0")
            keeps_names("semver.py")
        """,
        solution={
            "semver.py": (
                "def _nat_cmp(",
                "def is_prerelease(version):\n"
                "    return VersionInfo.parse(version).prerelease is not None\n\n\ndef _nat_cmp(",
            )
        },
    ),
    Task(
        name="package-4",
        kind="package",
        prompt="Our data comes from JSON, so _isbool should also accept the lower-case strings "
        '"true" and "false". Can you change that in tabulate/__init__.py?',
        package="tabulate==0.9.0",
        named=["tabulate/__init__.py"],
        check="""
            from tabulate import _isbool, tabulate
            assert all(map(_isbool, ["true", "false", "True", "False", True, False]))
            assert not any(map(_isbool, [1, "maybe", None]))
            same(tabulate([["a", 1]], tablefmt="plain"), "a  1")
            keeps_names("tabulate/__init__.py")
        """,
        solution={
            "tabulate/__init__.py": (
                'in ("True", "False")',
                'in ("True", "False", "true", "false")',
            )
        },
    ),
]
