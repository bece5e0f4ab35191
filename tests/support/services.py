"""Real PostgreSQL, Redis and S3 servers on loopback.

    python -m tests.support.services pytest ...

runs a command with them started, and the tests then use them in place of the embedded stack.
"""

import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

TOOLS = Path(sys.prefix) / "services" / "bin"
PASSWORD = "dummy-service-password-7"
_POSTGRES = ("postgres", "-c", "max_connections=300", "-c", "shared_buffers=512MB")
_VARIABLE = "TEST_SERVICES"
SHARED = json.loads(os.environ.get(_VARIABLE, "null"))  # the ports of those that were started for the whole run


def find_ports(count):
    """Below the range that the system hands out, so that nothing takes one while its server is restarting."""
    ports = []
    while len(ports) < count:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := 10_000 + uuid.uuid4().int % 22_000)):
            ports += [port] * (port not in ports)
    return ports


def find_postgres():
    return max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))


class Server:
    def __init__(self, command, folder, probe, halt=signal.SIGKILL, **options):
        self.command, self.folder, self.probe, self.halt, self.options = (
            [*map(str, command)],
            folder,
            probe,
            halt,
            options,
        )

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, cwd=self.folder, **self.options)
        deadline = time.monotonic() + 120
        while True:
            assert self.process.poll() is None, (self.folder / "log").read_text()[-3000:]
            try:
                return self.probe()
            except Exception:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def stop(self):
        """Abruptly, as a crash would."""
        self.process.send_signal(self.halt)
        self.process.wait()


@contextmanager
def _folder():
    with tempfile.TemporaryDirectory(prefix="webbench-service-", ignore_cleanup_errors=True) as name:
        yield Path(name)


@contextmanager
def _running(server):
    try:
        server.start()
        yield server
    finally:
        server.stop()


def connect(port, database="webbench"):
    import psycopg

    return psycopg.connect(f"postgresql://webbench:{PASSWORD}@127.0.0.1:{port}/{database}", autocommit=True)


def open_bucket(port):
    import boto3
    from botocore.config import Config

    keys = {"aws_access_key_id": "webbench", "aws_secret_access_key": PASSWORD, "region_name": "us-east-1"}
    config = Config(retries={"total_max_attempts": 1}, read_timeout=10)
    return boto3.client("s3", endpoint_url=f"http://127.0.0.1:{port}", config=config, **keys)


@contextmanager
def run_postgres(port, command=_POSTGRES):
    with _folder() as folder:
        # It refuses to run as root.
        user = {"user": (nobody := pwd.getpwnam("nobody")).pw_uid, "group": nobody.pw_gid} if os.geteuid() == 0 else {}
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, **user)
        options = ["-U", "webbench", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--locale=C.UTF-8", "-N"]
        subprocess.run(
            [find_postgres() / "initdb", "-D", "data", *options], cwd=folder, check=True, capture_output=True, **user
        )
        command = [find_postgres() / command[0], *command[1:], "-D", "data", "-p", port, "-h", "127.0.0.1", "-k", ""]
        with _running(
            Server(command, folder, lambda: connect(port, "postgres").close(), signal.SIGQUIT, **user)
        ) as server:
            with connect(port, "postgres") as database:
                database.execute("CREATE DATABASE webbench")
            yield server


@contextmanager
def run_pgbouncer(port, postgres_port):
    """In session mode, with its default settings."""
    with _folder() as folder:
        folder.chmod(0o755)
        (folder / "users").write_text(f'"webbench" "{PASSWORD}"')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres_port}\n[pgbouncer]\npool_mode = session\n"
            "unix_socket_dir =\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nauth_type = scram-sha-256\nauth_file = users\n"
        )
        command = ["/usr/sbin/pgbouncer", *(["-u", "nobody"] if os.geteuid() == 0 else []), "pgbouncer.ini"]
        with _running(Server(command, folder, lambda: connect(port).close())) as server:
            yield server


@contextmanager
def run_redis(port, command=None):
    import redis

    command = command or [
        "redis-server",
        "--port",
        port,
        "--requirepass",
        PASSWORD,
        "--save",
        "",
        "--databases",
        "2000",
    ]
    client = redis.Redis("127.0.0.1", port, password=PASSWORD, retry=None)
    with _folder() as folder, _running(Server([*command, "--bind", "127.0.0.1"], folder, client.ping)) as server:
        yield server


@contextmanager
def run_s3(port):
    def probe():
        client = open_bucket(port)
        with suppress(client.exceptions.BucketAlreadyExists, client.exceptions.BucketAlreadyOwnedByYou):
            client.create_bucket(Bucket="webbench")
        client.put_object(Bucket="webbench", Key="probe", Body=b"probe" * 1000)

    with _folder() as folder:
        keys = [{"accessKey": "webbench", "secretKey": PASSWORD}]
        identity = {"name": "webbench", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [
            "s3.port.grpc",
            *(f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")),
        ]
        ports = [f"-{name}={number}" for name, number in zip(names, find_ports(len(names)), strict=True)]
        command = [TOOLS / "weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", f"-s3.port={port}"]
        command += ["-s3.config=s3.json", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=1000", "-volume.max=50"]
        command += ["-master.telemetry=false", "-volume.minFreeSpace=100MiB", *ports]
        with _running(Server(command, folder, probe)) as server:
            yield server


@contextmanager
def run_all(*, fsync=True):
    """Gives their ports and the servers, each by name. Fault tests and benchmarks need PostgreSQL's `fsync`."""
    postgres = partial(run_postgres, command=_POSTGRES if fsync else (*_POSTGRES, "-c", "fsync=off"))
    runners = {"postgres": postgres, "redis": run_redis, "s3": run_s3}
    ports = dict(zip(runners, find_ports(3), strict=True))
    with ExitStack() as stack:
        yield ports, {name: stack.enter_context(run(ports[name])) for name, run in runners.items()}


def make_settings(ports):
    """For an installation with a database, a Redis database and a folder of the bucket to itself."""
    import redis

    name, number = f"site_{uuid.uuid4().hex}", redis.Redis("127.0.0.1", ports["redis"], password=PASSWORD).incr("sites")
    with connect(ports["postgres"]) as database:
        database.execute(f"CREATE DATABASE {name}")
    endpoint = f"endpoint=http://127.0.0.1:{ports['s3']}&region=us-east-1"
    return {
        "WEBBENCH_DATABASE_URL": f"postgresql://webbench:{PASSWORD}@127.0.0.1:{ports['postgres']}/{name}",
        "WEBBENCH_REDIS_URL": f"redis://:{PASSWORD}@127.0.0.1:{ports['redis']}/{number}",
        "WEBBENCH_STORAGE_URL": f"s3://webbench:{PASSWORD}@webbench/{name}?{endpoint}",
    }


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with run_all(fsync=False) as (started, _):
        code = subprocess.call(sys.argv[1:], env=os.environ | {_VARIABLE: json.dumps(started)})
    sys.exit(code)
