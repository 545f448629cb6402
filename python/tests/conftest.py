import textwrap
from pathlib import Path

import pytest
from gateway import Gateway

UDFS = Path(__file__).parent / "udfs"
SETTINGS = """
functions:
  endless: {max_output_rows: 200000}
  endless_groups: {max_output_rows: 1000}
  refused: {unavailable_on: [ConnectionError]}
  undecodable: {unavailable_on: [json.JSONDecodeError]}
  meet: {concurrency: 4}
  nap: {timeout: 500ms}
  slow_rows: {timeout: 1s}
  slow_group: {timeout: 1s}
"""


@pytest.fixture(scope="session", params=["process", "thread"])
def gateway(request, tmp_path_factory):
    """Serves udfs/, on a host whose zone must not matter."""
    config = tmp_path_factory.mktemp("config") / "udfgate.yaml"
    config.write_text(SETTINGS)
    flags = ["--mode", request.param, "--workers", 2, "--config", config]
    with Gateway(UDFS, *flags, env={"TZ": "Asia/Tokyo"}) as gateway:
        yield gateway


@pytest.fixture
def write(tmp_path):
    """Writes a file under a temporary folder, and gives its path."""

    def write(name, text=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    return write
