"""The hooks and the fixture."""

import os
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, suppress

import pytest

from ._bench import Bench, Session, release_gates, verify_at_end
from ._control import send
from ._engine import engine_command, search_path
from ._errors import ServerError, VerifyError
from ._secrets import DUMMY, replace_secrets, stop_real_keys
from ._server import serving

NO_STEPS = b"[]"
ALREADY_EXPLAINED = "The tableread server did not start. The first error says why."
EARLY_CLIENT = "If the client is made on import or is cached, set tableread_shared_url = true in pytest's settings."
PASS_ON = "If the test needs a real value, add its name to tableread_env in pytest's settings."
MISSING_KEY = re.compile(r"^E .*((OPENAI|ANTHROPIC|GEMINI|GOOGLE)_API_KEY|No API key was provided)", re.MULTILINE)

shared_session = pytest.StashKey[Session]()
bench_of_test = pytest.StashKey[Bench]()
test_passed = pytest.StashKey[bool]()
replaced_names = pytest.StashKey[list[str]]()
stopped_names = pytest.StashKey[set[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("tableread_command", "a command that runs tableread, in place of this package's own engine")
    parser.addini("tableread_env", "secret variables that tests get as they are, and not as dummies", type="args")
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


def _passed_names(config: pytest.Config) -> list[str]:
    return " ".join(config.getini("tableread_env")).replace(",", " ").split()


def _open_session(api: str, patch: pytest.MonkeyPatch, passed: list[str]) -> tuple[Session, dict[str, str]]:
    """Also gives the real values of the secrets that it replaced."""
    opened = send("POST", f"{api}/sessions", NO_STEPS)
    real = replace_secrets(patch, passed)
    # The OpenAI Agents SDK would upload its traces to OpenAI, whatever the base URL.
    env = {"OPENAI_AGENTS_DISABLE_TRACING": os.environ.get("OPENAI_AGENTS_DISABLE_TRACING", "1"), **opened["env"]}
    env.update({name: os.environ[name] for name in passed if env.get(name) == DUMMY and name in os.environ})
    direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
    # "*" counts only when it stands alone.
    env["no_proxy"] = env["NO_PROXY"] = "*" if direct.startswith("*,") else direct
    for name, value in env.items():
        patch.setenv(name, value)
    return Session(opened["url"], opened["controlUrl"], env), real


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Runs before any conftest.py, which may import the application."""
    if not early_config.getini("tableread_shared_url"):
        return
    patch = pytest.MonkeyPatch()
    early_config.add_cleanup(patch.undo)
    try:
        session, real = _open_session(_start_server(early_config), patch, _passed_names(early_config))
    except ServerError as error:
        raise pytest.UsageError(str(error)) from None
    early_config.stash[shared_session] = session
    # A worker of pytest-xdist inherits the dummies, so it has to be told what they replaced.
    names = early_config.stash[replaced_names] = [*os.environ.get("TABLEREAD_REPLACED", "").split(), *real]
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


@pytest.fixture
def _tableread_session(request: pytest.FixtureRequest) -> Iterator[Session]:
    shared = request.config.stash.get(shared_session, None)
    passed = _passed_names(request.config)
    with pytest.MonkeyPatch.context() as patch:
        if shared:
            # An import may have loaded more secrets, as from a .env file.
            session, real = shared, replace_secrets(patch, passed)
            # Before as well, since a test without the fixture may have sent a request.
            send("PUT", f"{session.control_url}/script", NO_STEPS)
        else:
            session, real = _open_session(request.getfixturevalue("_tableread_api")(), patch, passed)
        request.node.stash[replaced_names] = list(real)
        request.node.stash[stopped_names] = stop_real_keys(patch, real, session.url)
        yield session
        if shared:
            send("PUT", f"{session.control_url}/script", NO_STEPS)
        else:
            send("DELETE", session.control_url)


def _problems(bench: Bench) -> str:
    try:
        verify_at_end(bench)
    except VerifyError as error:
        if bench.requests:
            return str(error)
        return f"{error}\n{EARLY_CLIENT}"
    return ""


def _stopped_note(item: pytest.Item) -> str:
    if names := ", ".join(sorted(item.stash.get(stopped_names, ()))):
        return (
            f"A request to another server was stopped, because it carried the real {names}.\n{EARLY_CLIENT}\n{PASS_ON}"
        )
    return ""


def _replaced_note(node: pytest.Item | pytest.Collector) -> str:
    names = sorted({*node.config.stash.get(replaced_names, ()), *node.stash.get(replaced_names, ())})
    return f"These variables were replaced by dummies: {', '.join(names)}.\n{PASS_ON}" if names else ""


def _fail_on_problems(item: pytest.Item, bench: Bench) -> None:
    if problems := _stopped_note(item) or _problems(bench):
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
        if report.failed and (stopped := _stopped_note(item)):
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
