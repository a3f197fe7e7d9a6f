# mypy: ignore-errors
"""Runs inside the project's Python, from 3.7 on. It reports unittest's results and what tests use.

Each record is a line of JSON, as `reports.Record` reads it.
"""

import atexit
import json
import os
import sys
from importlib.machinery import PathFinder
from os import fsdecode, getcwd, getpid, write
from os.path import join, normpath, realpath

FOLDER, ROOT = os.environ["WORKBENCH_REPORTS"], os.environ["WORKBENCH_ROOT"] + os.sep
with open(os.path.join(FOLDER, "request.json"), encoding="utf-8") as _file:
    REQUEST = json.load(_file)
_TEST = "WORKBENCH_TEST"  # tells a program that a test started whose lines it runs
_INSTALLED = ("site-packages", "dist-packages", os.path.basename(FOLDER))
_FRAMES = 8
_MONITOR = 4  # a tool id that no debugger, coverage tool or profiler claims
_dumps, _cwd = json.dumps, os.getcwd()
_out = os.open(os.path.join(FOLDER, "python.jsonl"), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
_owner, _current = getpid(), os.environ.get(_TEST, "")
_is_nested = bool(_current)
_hits, _watched, _imported = set(), {}, set()
_told, _own = set(), {}


def record(**fields):
    try:  # noqa: SIM105
        write(_out, (_dumps(fields) + "\n").encode())
    except OSError:  # The project has closed every descriptor, as a daemon does.
        pass


def relative(path):
    """The name of one of the project's own files, or an empty string."""
    path = realpath(os.path.join(_cwd, path)) if path and not path.startswith("<") else ""
    is_own = path.startswith(ROOT) and not any(part in _INSTALLED for part in path.split(os.sep))
    return path[len(ROOT) :] if is_own else ""


def is_wanted(file, test_id=""):
    files, ids = REQUEST["files"], REQUEST["ids"]
    return (not files or not file or file in files) and (not ids or not test_id or test_id in ids)


def begin(test_id, file):
    global _current
    _flush()
    _current = os.environ[_TEST] = test_id
    if FOLDER in os.environ.get("PYTEST_ADDOPTS", ""):  # A test may start a pytest of its own.
        os.environ["PYTEST_ADDOPTS"] = os.environ["PYTEST_ADDOPTS"].rpartition(" --junitxml=")[0]
    record(id=test_id, file=file, outcome="running")


def end(test_id, file, outcome, **fault):
    global _current
    if REQUEST["watch"] and not hasattr(sys, "monitoring") and sys.gettrace() is not _enter:
        record(blind=".py")  # A coverage tool or a debugger has taken our place.
    _flush()
    _current = ""
    os.environ.pop(_TEST, None)
    record(id=test_id, file=file, outcome=outcome, **fault)


def fault(error, traceback):
    """An exception's words, and the frames that are the project's own, the innermost first."""
    frames = []
    while traceback:
        name = relative(traceback.tb_frame.f_code.co_filename)
        if name:
            frames.append(f"{name}:{traceback.tb_lineno}")
        traceback = traceback.tb_next
    try:
        words = str(error)[:2000]
    except Exception:
        words = ""
    is_plain = isinstance(error, AssertionError) and words
    message = words if is_plain else f"{type(error).__name__}: {words}"
    return {"message": message, "frames": frames[::-1][:_FRAMES]}


def _failed_import(error):
    """The same for a module that unittest could not load. It keeps only the traceback's text."""
    import re

    text = str(error).rstrip()
    frames = re.findall(r'(?m)^  File "(.+)", line (\d+)', text)
    places = [f"{relative(path)}:{line}" for path, line in frames if relative(path)]
    words = re.split(r"(?m)^  .*\n", text)[-1]
    return {"message": words[:2000], "frames": places[::-1][:_FRAMES]}


def _flush():
    lines = {}
    while _hits:
        name, line = _hits.pop()
        lines.setdefault(name, []).append(line)
    if lines:
        record(id=_current, lines=lines)


def _name_if_watched(path):
    if path not in _watched:
        _watched[path] = ""  # Looking a name up may itself run code.
        name = relative(path)
        _watched[path] = name if "*" in REQUEST["watch"] or name in REQUEST["watch"] else ""
    return _watched[path]


def _ran(code, line):
    hit = _watched[code.co_filename], line
    if hit not in _hits:
        _hits.add(hit)
        if getpid() != _owner:  # A forked child ends without its exit handlers.
            record(id=_current, lines={hit[0]: [line]})


def _enter(frame, _event, _argument):
    if not _name_if_watched(frame.f_code.co_filename):
        return None
    _note_import(frame)
    return _step


def _note_import(frame):
    name = frame.f_globals.get("__name__") if frame.f_code.co_name == "<module>" else None
    if name != "__main__" and getattr(sys.modules.get(name), "__dict__", None) is frame.f_globals:
        _imported.add(name)


def _notice_early_exit():
    """A module that ends a test script while it is imported would else look like a pass."""
    is_script = not _is_nested and not {"_pytest", "unittest.runner"} & sys.modules.keys()
    for name in _imported if is_script and getpid() == _owner else ():
        spec = getattr(sys.modules.get(name), "__spec__", None)
        if name not in sys.modules or getattr(spec, "_initializing", False):
            record(began=True)


def _step(frame, event, _argument):
    if event == "line":
        _ran(frame.f_code, frame.f_lineno)
    return _step


def _notice_copies():
    """Name each watched file of which the tests imported an installed copy with other text."""
    files = {str(getattr(m, "__dict__", {}).get("__file__")) for m in list(sys.modules.values())}
    copies = {file.partition("-packages" + os.sep)[2]: file for file in files}
    for name in REQUEST["watch"]:
        parts = name.split("/")
        cuts = range(max(len(parts) - 1, 2 if parts[0] == "src" else 1))
        found = [copies.get("/".join(parts[at:])) for at in cuts]
        if ROOT + name not in files and any(_differs(ROOT + name, one) for one in found if one):
            record(copy=name)


def _differs(path, other):
    import filecmp

    return not (os.path.exists(path) and os.path.exists(other) and filecmp.cmp(path, other, False))


def _caller(depth):
    """The nearest of the project's own files among the last callers, or an empty string."""
    frame = sys._getframe(1).f_back  # There is none while Python opens its script.
    while frame and depth:
        path = frame.f_code.co_filename
        if path not in _own:
            _own[path] = ""  # Looking a name up may itself ask for something.
            _own[path] = relative(path)
        if _own[path] or path.endswith(("monkeypatch.py", "mock.py")):
            return _own[path]
        frame, depth = frame.f_back, depth - 1
    return ""


def _tell_once(**fields):
    key = _current, *fields.items()
    if key not in _told:
        _told.add(key)
        record(id=_current, **fields)


def _notice_open(event, arguments):
    if event != "open" or isinstance(arguments[0], int) or arguments[2] & os.O_WRONLY:
        return
    try:
        path = normpath(join(getcwd(), fsdecode(arguments[0])))
    except (OSError, TypeError, ValueError):  # The call itself will say what is wrong.
        return
    if path.endswith((".py", ".pyc")) or any(part in path for part in _INSTALLED):
        return
    if path.startswith(ROOT):
        _tell_once(read=path[len(ROOT) :], by=_caller(12))
    # Libraries look for settings of their own, on which little depends.
    elif _caller(3) and not arguments[2] & os.O_CREAT and not _is_made_by_the_run(path):
        _tell_once(read=path)


def _is_made_by_the_run(path):
    """A run outside the sandbox may have left a file of the same name, which no test needs."""
    is_temporary = "/pytest-of-" in path and "/pytest-of-" not in ROOT
    try:
        return is_temporary or os.stat(path).st_ctime > os.stat(__file__).st_ctime
    except OSError:
        return False


def _watch_requests():
    """Notice the files that the tests read, and the hidden variables that they ask for."""
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(_notice_open)
    withheld, get = set(REQUEST["withheld"]), type(os.environ).__getitem__

    def noticing(variables, name):
        try:
            return get(variables, name)
        except KeyError:
            if name in withheld and _caller(5):
                _tell_once(asked=name)
            raise

    type(os.environ).__getitem__ = noticing


def _watch_lines():
    record(measured=".py")
    atexit.register(_notice_copies)
    atexit.register(_flush)
    atexit.register(_notice_early_exit)
    leave = os._exit
    os._exit = lambda status: (_notice_early_exit(), _flush(), leave(status))
    if not hasattr(sys, "monitoring"):
        __import__("threading").settrace(_enter)
        sys.settrace(_enter)
        return
    monitoring = sys.monitoring

    def enter(code, _offset):
        if _name_if_watched(code.co_filename):
            _note_import(sys._getframe(1))
            monitoring.set_local_events(_MONITOR, code, monitoring.events.LINE)
        return monitoring.DISABLE

    monitoring.use_tool_id(_MONITOR, "workbench")
    monitoring.register_callback(_MONITOR, monitoring.events.PY_START, enter)
    monitoring.register_callback(_MONITOR, monitoring.events.LINE, _ran)
    monitoring.set_events(_MONITOR, monitoring.events.PY_START)


def _identify(test):
    """A unittest case's id and file. What stands for a failed import or set-up has no method."""
    if type(test).__name__ in ("_FailedTest", "ModuleSkipped"):
        stem = test._testMethodName.replace(".", os.sep) + ".py"
        file = next((relative(p) for p in _candidates(stem) if os.path.isfile(p)), "")
        return file or test._testMethodName, file
    file = relative(getattr(sys.modules.get(type(test).__module__), "__file__", None) or "")
    if not file:
        return test.id(), ""
    return f"{file}::{type(test).__name__}::{getattr(test, '_testMethodName', '')}", file


def _candidates(stem):
    return (os.path.join(folder, stem) for folder in sys.path if isinstance(folder, str))


def _flattened(suite):
    if hasattr(suite, "_tests"):
        return [test for part in suite._tests for test in _flattened(part)]
    return [suite]


def _listen(result):
    """Wrap the methods of one unittest result."""
    state = {}

    def wrap(name, listener):
        method = getattr(result, name)

        def both(test, *arguments):
            listener(test, *arguments)
            return method(test, *arguments)

        setattr(result, name, both)

    def start(test):
        state.update(outcome="passed")
        begin(*_identify(test))

    def stop(test):
        test_id, file = _identify(test)
        if state:
            end(test_id, file, whole=type(test).__name__ == "_FailedTest", **state)
        else:  # Python 3.12.1 does not start a skipped test.
            end(test_id, file, "skipped")
        state.clear()

    def fail(test, error):
        if not state:  # The set-up of a class or a module failed.
            end(test.id(), "", "failed", whole=True, **fault(*error[1:]))
        elif type(test).__name__ == "_FailedTest":
            state.update(outcome="failed", **_failed_import(error[1]))
        elif state["outcome"] != "failed":
            state.update(outcome="failed", **fault(*error[1:]))

    def part_ended(test, part, error):
        if error:
            fail(test, error)
            state.setdefault("subtests", []).append(part._subDescription())

    def skip(_test, reason):
        if state.get("outcome") == "passed":
            state.update(outcome="skipped", message=reason if isinstance(reason, str) else "")

    wrap("startTest", start)
    wrap("stopTest", stop)
    wrap("addError", fail)
    wrap("addFailure", fail)
    wrap("addSubTest", part_ended)
    wrap("addSkip", skip)
    wrap("addExpectedFailure", skip)
    wrap("addUnexpectedSuccess", lambda _: state.update(outcome="failed", message="It passed."))
    return result


def _patch_unittest(module):
    run = module.TextTestRunner.run

    def reported(runner, suite):
        if _current:  # A test is running tests of its own.
            return run(runner, suite)
        make = runner._makeResult
        runner._makeResult, runner.failfast = lambda: _listen(make()), False
        if (REQUEST["files"] or REQUEST["ids"]) and hasattr(suite, "_tests"):
            suite._tests = [t for t in _flattened(suite) if is_wanted(*_identify(t)[::-1])]
        record(began=True)
        result = run(runner, suite)
        record(ended=True)
        return result

    module.TextTestRunner.run = reported


class _Imports:
    """Notices the import of a runner, so that other programs pay nothing for the probe."""

    def find_spec(self, name, path=None, _target=None):
        if name == "_pytest.config":
            plugins = filter(None, [os.environ.get("PYTEST_PLUGINS"), "workbench_pytest"])
            os.environ["PYTEST_PLUGINS"] = ",".join(plugins)
        elif name == "unittest.runner":
            spec = PathFinder.find_spec(name, path)
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (load(module), _patch_unittest(module))
            return spec
        return None


def start():
    _watch_requests()
    if any(name == "*" or name.endswith(".py") for name in REQUEST["watch"]):
        _watch_lines()
    if not _is_nested:
        sys.meta_path.insert(0, _Imports())
