"""A real S3 server on loopback, with its telemetry off."""

import json
import socket
import subprocess
from contextlib import ExitStack, suppress

import httpx

from tests.support.product import eventually

KEY, SECRET = "test-key", "test-secret-0123"
_PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


class Seaweed:
    def __init__(self, program, folder):
        self.program, self.folder, self.server = program, folder, None
        with ExitStack() as open_ones:
            self.ports = {
                name: open_ones.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for name in _PORTS
            }
        endpoint = f"http://127.0.0.1:{self.ports['s3.port']}"
        self.options = {
            "aws_access_key_id": KEY,
            "aws_secret_access_key": SECRET,
            "aws_region": "us-east-1",
            "aws_endpoint": endpoint,
        }
        self.filer = f"http://127.0.0.1:{self.ports['filer.port']}"
        identity = {
            "name": "test",
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin"],
        }
        folder.mkdir()
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def start(self):
        options = (
            "-ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -s3 -s3.port.iceberg=0 -volume.max=40"
        )
        options += " -master.volumeSizeLimitMB=8 -master.electionTimeout=1s -volume.minFreeSpace=0"
        command = [
            self.program,
            "server",
            f"-dir={self.folder}",
            f"-s3.config={self.folder}/s3.json",
            *options.split(),
        ]
        command += [
            f"-filer.localSocket={self.folder}/f",
            *(f"-{name}={port}" for name, port in self.ports.items()),
        ]
        with (self.folder / "log").open("ab") as log:
            self.server = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)

        def is_ready():
            assert self.server.poll() is None, (self.folder / "log").read_text()[-2000:]
            with suppress(httpx.TransportError):
                stored = httpx.post(
                    f"{self.filer}/buckets/team/ready", files={"file": b"x" * 2000}
                ).is_success
                return stored and httpx.get(self.options["aws_endpoint"]).status_code < 500

        eventually(is_ready, 180)

    def stop(self):
        self.server.kill()
        self.server.wait()

    def download(self, remote, folder):
        """Every object under that prefix of the bucket."""
        listing = httpx.get(
            f"{self.filer}/buckets/team/{remote}/?limit=1000", headers={"accept": "application/json"}
        )
        if listing.status_code == 404:  # the server clears away empty folders, at a time of its own
            return folder
        folder.mkdir(parents=True)
        for item in listing.raise_for_status().json()["Entries"] or ():
            name = item["FullPath"].rpartition("/")[2]
            if item["Mode"] >> 31:
                self.download(f"{remote}/{name}", folder / name)
            else:
                (folder / name).write_bytes(httpx.get(f"{self.filer}{item['FullPath']}").content)
        return folder
