import json
import os
import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest
from pyarrow import fs

import hearthflow as hf
from brokers import wait_for
from fleets import Homes, summaries_in
from hearthflow.errors import OutputError
from support import ROOT, run

WEED = ROOT / ".s3-server/bin/weed"
pytestmark = pytest.mark.skipif(not (WEED.exists() or os.environ.get("CI")), reason="run `make s3-server` first")

# With keys and a region given, the AWS SDK has no cause to ask a metadata service, and the switch forbids it too.
AWS = {
    "AWS_ACCESS_KEY_ID": "tester",
    "AWS_SECRET_ACCESS_KEY": "secret",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


@pytest.fixture
def s3(tmp_path, monkeypatch):
    """A real SeaweedFS on loopback, with the bucket `study`."""
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    with ExitStack() as stack:
        ports = {own: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for own in names}
    address = f"http://127.0.0.1:{ports['s3.port']}"
    for name, value in (AWS | {"AWS_ENDPOINT_URL": address, "AWS_ENDPOINT_URL_S3": address}).items():
        monkeypatch.setenv(name, value)
    (folder := tmp_path / "server").mkdir()
    settings = ports | {"ip": "127.0.0.1", "dir": folder, "master.peers": "none", "master.telemetry": "false"}
    settings |= {"s3.port.iceberg": 0, "volume.minFreeSpace": "1MiB", "volume.max": 32, "volume.preStopSeconds": 0}
    settings |= {"filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock"}
    command = [WEED, "server", "-s3", *(f"-{name}={value}" for name, value in settings.items())]

    def is_listening():
        assert server.poll() is None, "SeaweedFS has ended"
        with suppress(OSError), socket.create_connection(("127.0.0.1", ports["s3.port"])):
            return True

    environment = os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(is_listening)
            # On a busy machine an upload can time out, and `copy_files` would pass over that in silence.
            system = fs.S3FileSystem(
                endpoint_override=address, region="us-east-1", allow_bucket_creation=True, request_timeout=120
            )
            system.create_dir("study")
            yield system
        finally:
            server.kill()


def test_logs_checkpoints_and_results_on_s3(s3, tmp_path):
    homes = Homes(tmp_path)
    (homes.folder / "junk.txt").write_text("Dear diary\n")
    fs.copy_files(str(homes.folder), "study/all homes", destination_filesystem=s3, use_threads=False)
    places = "s3://study/all homes/", "--out", "s3://study/out", "--workers", 1

    def stored():
        found = s3.get_file_info(fs.FileSelector("study/out", recursive=True))
        return {own.path.removeprefix("study/out/") for own in found if own.is_file}

    with homes.held(*places) as (command, _, _):
        command.terminate()
        command.wait()
    assert ".fleet/long.checkpoints/latest" in stored()
    assert not [own for own in stored() if ".partial" in own or own.endswith(".parquet")]
    first, second = (json.loads(run("fleet", *places, "--pipeline", homes.pipeline, "--json").stdout) for _ in "12")
    assert [own["status"] for own in first["homes"].values()] == ["done", "done", "failed", "resumed"]
    assert first["homes"]["junk"]["cause"].startswith("s3://study/all homes/junk.txt is no log")
    assert (second["skipped"], summaries_in(second)) == (3, summaries_in(first))
    results = {f"{name}.parquet" for name in homes.logs} | {"fleet.csv", "fleet.html"}
    assert stored() == results | {f".fleet/{name}.json" for name in homes.logs} | {".fleet/.results"}
    homes.out.mkdir()
    fs.copy_files("study/out", str(homes.out), source_filesystem=s3)
    homes.assert_as_alone(homes.out, summaries_in(first))

    refused = run("fleet", *places, env=os.environ | {"AWS_SECRET_ACCESS_KEY": "mistyped"})
    assert (refused.returncode, refused.stderr.startswith("Error: Cannot read s3://study/all homes")) == (1, True)
    with pytest.raises(OutputError, match="would read it as a log"):
        hf.Fleet("s3://study/all homes").run("clean", "s3://study/all homes/out")

    fs.copy_files(str(homes.folder / "junk.txt"), "study/all homes/a.csv", destination_filesystem=s3)
    assert "a" in hf.Fleet("s3://study/all homes", workers=1).run(homes.pipeline, "s3://study/out").failures
    assert {own for own in stored() if own.endswith("a.parquet")} == {".fleet/a.parquet"}
