"""The hooks and the fixture."""

import os
import re
import sys
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace

import pytest

from ._bench import Bench, Session, release_gates, verify_at_end
from ._control import send
from ._engine import engine_command, search_path
from ._errors import ServerError, VerifyError
from ._guard import PASS_ON, Guard, guarding
from ._mock import MockFactory, open_mock
from ._parts import Script
from ._secrets import replace_secrets
from ._server import serving
from ._session import NO_STEPS, open_session
from ._source import source_of

pytest_plugins = ["tableread._explore.notes"]

ALREADY_EXPLAINED = "The tableread server did not start. The first error says why."
EARLY_CLIENT = "If this client is made on import, give its key any value, or set tableread_shared_url = true."
MISSING_KEY = re.compile(r"^E .*((OPENAI|ANTHROPIC|GEMINI|GOOGLE)_API_KEY|No API key was provided)", re.MULTILINE)

shared_session = pytest.StashKey[Session]()
bench_of_test = pytest.StashKey[Bench]()
test_passed = pytest.StashKey[bool]()
replaced_names = pytest.StashKey[list[str]]()
stopped_requests = pytest.StashKey[Collection[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("tableread_command", "a command that runs tableread, in place of this package's own engine")
    parser.addini("tableread_env", "secret variables that tests get as they are, and not as dummies", type="args")
    parser.addini("tableread_real_hosts", "model servers that tests may reach, and not the mock", type="args")
    parser.addini(
        "tableread_shared_url",
        "give all tests one base URL, set before any import, for clients that outlive a test",
        type="bool",
        default=False,
    )


def _start_server(config: pytest.Config) -> str:
    path = search_path([config.rootpath, config.invocation_params.dir])
    command = engine_command(config.getini("tableread_command"), config.rootpath, path)
    stack = ExitStack()
    config.add_cleanup(stack.close)
    return stack.enter_context(serving(command, config.rootpath, path))


def _names(config: pytest.Config, setting: str) -> list[str]:
    return " ".join(config.getini(setting)).replace(",", " ").split()


def _allowed(config: pytest.Config) -> tuple[list[str], list[str]]:
    """The secrets and the model servers that tests may really use."""
    return _names(config, "tableread_env"), _names(config, "tableread_real_hosts")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Runs before any conftest.py, which may import the application."""
    if not early_config.getini("tableread_shared_url"):
        return
    stack = ExitStack()
    try:
        api = _start_server(early_config)
    except ServerError as error:
        raise pytest.UsageError(str(error)) from None
    early_config.add_cleanup(stack.close)
    patch = stack.enter_context(pytest.MonkeyPatch.context())
    session, guard = stack.enter_context(open_session(api, *_allowed(early_config)))
    early_config.stash[shared_session] = session
    # A worker of pytest-xdist inherits the dummies, so it has to be told what they replaced.
    names = early_config.stash[replaced_names] = [*os.environ.get("TABLEREAD_REPLACED", "").split(), *guard.real]
    patch.setenv("TABLEREAD_REPLACED", " ".join(names))


@pytest.fixture(scope="session")
def _tableread_api(pytestconfig: pytest.Config) -> Callable[[], str]:
    """Gives the control API's URL. If there is none, only the first test to ask gets the whole explanation."""
    try:
        api = _start_server(pytestconfig)
    except ServerError as error:
        messages = iter([str(error)])
        return lambda: pytest.fail(next(messages, ALREADY_EXPLAINED), pytrace=False)
    return lambda: api


@pytest.fixture(scope="session")
def tableread_factory(pytestconfig: pytest.Config, _tableread_api: Callable[[], str]) -> MockFactory:
    """`mock_provider` with pytest's server and settings, for a fixture of any scope."""

    def factory(script: Script | os.PathLike[str] = ()) -> AbstractContextManager[Bench]:
        return open_mock(_tableread_api(), source_of(script, sys._getframe(1)), *_allowed(pytestconfig))

    return factory


@contextmanager
def _borrowed(shared: Session, passed: list[str], real_hosts: list[str]) -> Iterator[tuple[Session, Guard]]:
    with pytest.MonkeyPatch.context() as patch:
        # An import may have loaded more secrets, as from a .env file.
        guard = Guard(shared.url, replace_secrets(patch, passed), [], real_hosts)
        # Before as well, since a test without the fixture may have sent a request.
        send("PUT", f"{shared.control_url}/script", NO_STEPS)
        yield replace(shared, stopped=guard.stopped), guard
        send("PUT", f"{shared.control_url}/script", NO_STEPS)


@pytest.fixture
def _tableread_session(request: pytest.FixtureRequest) -> Iterator[Session]:
    if shared := request.config.stash.get(shared_session, None):
        opening = _borrowed(shared, *_allowed(request.config))
    else:
        opening = open_session(request.getfixturevalue("_tableread_api")(), *_allowed(request.config))
    with opening as (session, guard), guarding(guard):
        request.node.stash[replaced_names] = list(guard.real)
        request.node.stash[stopped_requests] = guard.stopped
        yield session


def _problems(bench: Bench) -> str:
    try:
        verify_at_end(bench)
    except VerifyError as error:
        return str(error)
    return ""


def _replaced_note(node: pytest.Item | pytest.Collector) -> str:
    names = sorted({*node.config.stash.get(replaced_names, ()), *node.stash.get(replaced_names, ())})
    return f"These variables were replaced by dummies: {', '.join(names)}.\n{PASS_ON}" if names else ""


def _fail_on_problems(item: pytest.Item, bench: Bench) -> None:
    if problems := _problems(bench):
        raise pytest.fail.Exception(problems, pytrace=False) from None


@pytest.fixture
def tableread(request: pytest.FixtureRequest, _tableread_session: Session) -> Iterator[Bench]:
    """A scripted model at this test's own base URL, with the official SDKs pointed at it. Verified at the end."""
    bench = request.node.stash[bench_of_test] = Bench(_tableread_session)
    request.node.stash[test_passed] = False
    yield bench
    # Another fixture's teardown may have made requests since.
    if request.node.stash[test_passed]:
        _fail_on_problems(request.node, bench)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """Verifies here, since a problem found in teardown would show as a passed test and a separate error."""
    __tracebackhide__ = True
    result = yield
    if bench := item.stash.get(bench_of_test, None):
        _fail_on_problems(item, bench)
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """A test that failed by itself also gets the server's account, which is often the cause."""
    report = yield
    bench = item.stash.get(bench_of_test, None)
    if bench and report.when == "call":
        item.stash[test_passed] = report.passed
        if report.failed and (stopped := "\n\n".join(item.stash.get(stopped_requests, ()))):
            # The traceback would show the request, and so the key.
            report.longrepr = stopped
        elif report.failed and call.excinfo:
            with suppress(ServerError):
                problems = _problems(bench)
                if problems and problems.splitlines()[0] not in str(call.excinfo.value):
                    report.sections.append(("tableread", problems))
        if not report.passed:
            # The test never got to release them, and a teardown that joins the agent's thread would wait for ever.
            release_gates(bench)
    if report.failed and (note := _replaced_note(item)):
        report.sections.append(("tableread secrets", note))
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    """A client that is made on import asks for its key before any fixture can give one."""
    report = yield
    if report.failed and MISSING_KEY.search(report.longreprtext):
        report.sections.append(("tableread", EARLY_CLIENT))
    if report.failed and (note := _replaced_note(collector)):
        report.sections.append(("tableread secrets", note))
    return report
