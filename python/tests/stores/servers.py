"""SeaweedFS on loopback, and a proxy before it that can break connections."""

import contextlib
import http.client
import json
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote
from xml.etree import ElementTree

HOST = "127.0.0.1"
KEY, SECRET = "reader", "readers-secret"
WRITER_KEY, WRITER_SECRET = "writer", "writers-secret"
IDENTITIES = [
    {
        "name": "reader",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Read:lake", "List:lake"],
    },
    {"name": "writer", "credentials": [{"accessKey": WRITER_KEY, "secretKey": WRITER_SECRET}], "actions": ["Admin"]},
    {"name": "anonymous", "actions": ["Read:public", "List:public", "List:open"]},
]


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def request(port, method, path, body=None, headers=None):
    with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=60)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.getheaders(), response.read()


class Store:
    def __init__(self, filer, s3):
        self.filer, self.s3 = filer, s3

    def put(self, key, data):
        status, _, body = request(self.filer, "PUT", quote(f"/buckets/{key}"), data)
        assert status == 201, body

    def listing(self, bucket: str) -> dict[str, str]:
        """Each object's key and tag, in a bucket that anyone may list."""
        status, _, body = request(self.s3, "GET", f"/{bucket}?list-type=2")
        assert status == 200, body
        objects = ElementTree.fromstring(body).iterfind("{*}Contents")
        return {one.findtext("{*}Key"): one.findtext("{*}ETag") for one in objects}

    def upload(self, key, folder):
        for file in folder.rglob("*"):
            if file.is_file():
                self.put(f"{key}/{file.relative_to(folder)}", file.read_bytes())


@contextlib.contextmanager
def seaweedfs(folder):
    (folder / "s3.json").write_text(json.dumps({"identities": IDENTITIES}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = ports | {"ip": HOST, "ip.bind": HOST, "dir": folder, "s3": "true", "s3.config": folder / "s3.json"}
    flags |= {"s3.port.iceberg": 0, "master.telemetry": "false", "master.volumeSizeLimitMB": 64, "volume.max": 64}
    flags |= {"volume.minFreeSpace": "10MiB", "filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock"}
    log = folder / "console.txt"
    with log.open("w") as console:
        command = ["weed", "server", *(f"-{name}={value}" for name, value in flags.items())]
        server = subprocess.Popen(command, cwd=folder, stdout=console, stderr=console)
    try:
        store = Store(ports["filer.port"], ports["s3.port"])
        for _ in range(240):
            assert server.poll() is None, log.read_text()
            with contextlib.suppress(OSError, AssertionError):
                store.put("public/ready", b"yes")
                if request(store.s3, "GET", "/public/ready")[2] == b"yes":
                    break
            time.sleep(0.5)
        else:
            raise TimeoutError(log.read_text())
        yield store
    finally:
        server.kill()
        server.wait()


class Forward(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        proxy, headers = self.server, dict(self.headers.items())
        if self.path.startswith("/public"):
            headers = {name: value for name, value in headers.items() if name.lower() != "authorization"}
        status, answer, body = request(proxy.upstream, self.command, self.path, headers=headers)
        # A resumed download ends where the broken one would have.
        transfer = (self.path, self.headers.get("Range", "").partition("-")[2])
        with proxy.lock:
            is_cut = proxy.drops and len(body) > 1 and transfer not in proxy.cut
            proxy.cut |= {transfer} if is_cut else set()
            proxy.served += len(body)
        self.send_response_only(status)
        for name, value in answer:
            if name.lower() != "transfer-encoding" and (name.lower() != "content-length" or self.command == "HEAD"):
                self.send_header(name, value)
        if self.command != "HEAD":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if is_cut else body)
        self.close_connection = is_cut

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def proxy_to(port):
    """With `drops` set, it ends the first transfer of every page and range halfway through."""
    with ThreadingHTTPServer((HOST, 0), Forward) as proxy:
        proxy.upstream, proxy.url = port, f"http://{HOST}:{proxy.server_port}"
        proxy.drops, proxy.cut, proxy.served, proxy.lock = False, set(), 0, threading.Lock()
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        yield proxy
        proxy.shutdown()
