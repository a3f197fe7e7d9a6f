# mypy: ignore-errors
"""A plugin that runs inside the project's pytest. PYTEST_DONT_REWRITE"""

import os

import pytest
import workbench_probe as probe

_state = {}


def _identify(node):
    file = probe.relative(str(getattr(node, "path", None) or node.fspath))
    return "::".join([file, *node.nodeid.split("::", 1)[1:]]) if file else node.nodeid, file


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    plugins = os.environ.pop("PYTEST_PLUGINS", "").split(",")
    others = [name for name in plugins if name and name != __name__]
    if others:
        os.environ["PYTEST_PLUGINS"] = ",".join(others)
    # The JUnit report is only for a pytest that this plugin cannot reach.
    if str(getattr(config.option, "xmlpath", "")).startswith(probe.FOLDER):
        config.option.xmlpath = None
    config.option.maxfail, config.option.continue_on_collection_errors = 0, True
    config.option.lf = config.option.stepwise = False


def pytest_sessionstart():
    probe.record(began=True)


def pytest_sessionfinish(session, exitstatus):
    if not (session.shouldstop or session.shouldfail or exitstatus in (2, 3, 4)):
        probe.record(ended=True)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    test_id, file = _identify(collector)
    if isinstance(collector, pytest.File) and not probe.is_wanted(file):
        collector.collect = list
    report = (yield).get_result()
    if report.skipped:
        probe.record(id=test_id, file=file, outcome="skipped", whole=True)
    elif report.failed:
        error = report.call.excinfo.value
        error = error.__cause__ or error
        fault = probe.fault(error, error.__traceback__)
        probe.record(id=test_id, file=file, outcome="failed", whole=True, **fault)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if probe.is_wanted(*_identify(item)[::-1])]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    _state.clear()
    probe.begin(*_identify(item))
    yield
    if _state:
        probe.end(*_identify(item), **_state)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(call):
    report = (yield).get_result()
    if report.when == "setup":  # A plugin may be trying the test again.
        _state.clear()
    if _state.get("outcome") == "failed":
        return
    if report.failed:
        error = call.excinfo
        fault = probe.fault(error.value, error.tb) if error else {"message": str(report.longrepr)}
        _state.update(outcome="failed", **fault)
    elif report.skipped:
        _state.update(outcome="skipped", message=str(call.excinfo.value) if call.excinfo else "")
    elif report.when == "call":
        _state.update(outcome="passed", message="")


def pytest_runtest_logreport(report):
    part = getattr(report, "context", None)
    if _state and report.failed and hasattr(part, "kwargs"):
        _state.setdefault("subtests", []).append(f"[{part.msg}] {dict(part.kwargs)}")
