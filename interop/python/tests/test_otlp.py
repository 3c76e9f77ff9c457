import json
import subprocess
import sys

import pytest

# The SDK configures itself from the environment, as it does under opentelemetry-instrument.
AGENT = """
from opentelemetry import _logs, trace
from opentelemetry.sdk._configuration import _OTelSDKConfigurator

_OTelSDKConfigurator().configure()
attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund", "gen_ai.tool.call.id": "pay"}
with trace.get_tracer("shop").start_as_current_span("execute_tool refund", attributes=attributes) as span:
    _logs.get_logger("shop").emit(body="Paid.")
    print(format(span.get_span_context().trace_id, "032x"), file=open("trace-id", "w"), end="", flush=True)
"""


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_run_receives_what_the_sdk_exports(tmp_path, compression):
    def tableread(*words):
        return subprocess.run(["tableread", *words], cwd=tmp_path, capture_output=True, text=True, check=True)

    (tmp_path / "s.json").write_text('[{ "say": "Hi.", "optional": true }]')
    agent = ["env", f"OTEL_EXPORTER_OTLP_COMPRESSION={compression}", sys.executable, "-c", AGENT]
    tableread("run", "s.json", "--transcript", "run.json", "--otlp", "--", *agent)

    timeline = json.loads(tableread("timeline", "run.json", "--json").stdout)
    assert [(call["id"], call["name"]) for call in timeline["calls"]] == [("pay", "refund")]
    transcript = json.loads((tmp_path / "run.json").read_text())
    assert transcript["telemetryProblems"] == []
    [logs] = [batch["resourceLogs"] for batch in transcript["otlp"] if "resourceLogs" in batch]
    [record] = logs[0]["scopeLogs"][0]["logRecords"]
    assert (record["body"], record["traceId"]) == ({"stringValue": "Paid."}, (tmp_path / "trace-id").read_text())
