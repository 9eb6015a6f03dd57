"""HTTP and S3, against servers on loopback."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import servers
from footage import near, real, spans

from framefuse import Catalog, DamagedError, InputError, LimitError, Limits, SourceNotAllowedError, names
from framefuse.s3 import open_bucket

WHOLE = [near("bunny", 0, 5.28, 0, 5.28)]


@pytest.fixture(scope="module")
def site(originals, video):
    index_last, stream = (originals / "bunny.mp4").read_bytes(), video(real("bigbuckbunny"), "ts").read_bytes()
    release = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, target = self.path.partition("?")
            is_refused = path == "/private" and self.headers["Authorization"] != "Basic dXNlcjpwQHNz"
            self.send_response(401 if is_refused else {"/moved": 302, "/gone": 404}.get(path, 200))
            body = stream if path in ("/cut", "/stalls") else index_last
            if path == "/moved":
                self.send_header("Location", target or "/a%20b.mp4")
            if path != "/unsized":
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 376 * 188] if body is stream else body)
            if path == "/stalls":
                release.wait()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        release.set()
        server.shutdown()


@pytest.mark.parametrize("path", ["/a%20b.mp4", "/moved", "/unsized"])
def test_a_url(catalog, site, path):
    assert spans(catalog.detect(site + path)) == WHOLE


def test_a_login_and_a_signature_are_used_and_never_kept(site, tmp_path):
    url = site.replace("//", "//user:p%40ss@") + "/private?v=7&X-Amz-Signature=hush"
    with Catalog(tmp_path) as catalog:
        reference = catalog.add(url).reference
    assert (reference.id, reference.source) == ("private", site + "/private?v=7&X-Amz-Signature=***")
    assert names.name_of(url) == reference.source


def test_a_refusal_is_an_error(catalog, site):
    with pytest.raises(InputError, match="404"):
        list(catalog.detect(site + "/gone"))


@pytest.mark.parametrize("path", ["/cut", "/stalls"])
def test_a_broken_download_is_not_clean(place, site, path):
    with Catalog(place, limits=Limits(max_stall=0.5)) as catalog, pytest.raises(DamagedError, match="download failed"):
        list(catalog.detect(site + path))


@pytest.mark.parametrize("path", ["/a.mp4", "/unsized"])
def test_a_body_past_the_limit(place, site, path):
    with Catalog(place, limits=Limits(max_bytes=20_000)) as catalog, pytest.raises(LimitError, match="max_bytes"):
        list(catalog.detect(site + path))


def test_an_origin_that_is_not_allowed_sees_no_request(place, site, run):
    with socket.create_server(("127.0.0.1", 0)) as other, Catalog(place, limits=Limits(allowed_sources=(site,))) as own:
        other.setblocking(False)
        url = f"http://127.0.0.1:{other.getsockname()[1]}/a.mp4"
        for source in (url, f"{site}/moved?{url}"):
            with pytest.raises(SourceNotAllowedError, match="none of the allowed"):
                list(own.detect(source))
        assert "allowed" in run("detect", url, "--catalog", place, "--allow-source", site, status=1).stderr
        with pytest.raises(BlockingIOError):
            other.accept()
        assert spans(own.detect(site + "/moved")) == WHOLE


@pytest.mark.usefixtures("s3")
def test_s3(catalog, originals):
    open_bucket(servers.BUCKET, 30).put("uploads/a b+ü#1.mp4", (originals / "bunny.mp4").read_bytes())
    assert spans(catalog.detect(f"s3://{servers.BUCKET}/uploads/a b+ü#1.mp4")) == WHOLE
    with pytest.raises(InputError, match="not found"):
        list(catalog.detect(f"s3://{servers.BUCKET}/uploads/other.mp4"))
