import base64
import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from daypack.errors import DaypackError, InputError, NotFoundError


@pytest.fixture
def origin(make_folder, git):
    root = make_folder({"project/a.txt": "one"}) / "project"
    for command in ("init -qb main", "add .", "commit -qm one", "tag v1", "mv a.txt b.txt", "commit -qm two"):
        git(root, *command.split())
    return root


def test_a_branch_a_tag_or_a_commit(origin, source, git):
    url = origin.as_uri()
    assert source(url).name == "project"
    first = git(origin, "rev-parse", "v1").strip()
    opened = [source(url), source(url, "main"), source(url, "v1"), source(f"{url}#v1"), source(url, first)]
    assert [list(each.listing().stamps) for each in opened] == [["b.txt"]] * 2 + [["a.txt"]] * 3
    with pytest.raises(NotFoundError, match="nowhere"):
        source(url, "nowhere")


def test_opening_updates_the_copy_and_uses_it_when_the_origin_is_gone(origin, source, git, caplog):
    before = source(origin.as_uri()).listing()
    assert source(origin.as_uri()).listing() == before
    git(origin, "mv", "b.txt", "c.txt")
    git(origin, "commit", "-qm", "three")
    assert list(source(origin.as_uri()).listing().stamps) == ["c.txt"]
    shutil.rmtree(origin)
    assert list(source(origin.as_uri()).listing().stamps) == ["c.txt"]
    assert "fetched earlier" in caplog.text


@pytest.mark.parametrize("ref", ["@acme/ui@1.2.0", "feat(ui)/x", "fix#12,a=b"])
def test_any_name_that_git_allows_is_a_ref(origin, source, git, ref):
    git(origin, "tag", ref, "v1")
    for opened in (source(origin.as_uri(), ref), source(f"{origin.as_uri()}#{ref}")):
        assert list(opened.listing().stamps) == ["a.txt"]


def test_several_opens_at_once(origin, source):
    with ThreadPoolExecutor(3) as pool:
        assert [each.raw("b.txt").data for each in pool.map(source, [origin.as_uri()] * 3)] == [b"one"] * 3


@pytest.mark.parametrize("ref", ["--upload-pack=x", "-x", "a b", "main:other", "+main", "^main", "refs/*"])
def test_a_ref_cannot_be_an_option_or_a_refspec(origin, source, ref):
    with pytest.raises(InputError, match="not a ref"):
        source(origin.as_uri(), ref)


@pytest.mark.parametrize("url", ["helper://x", "ssh://-x/y", "-x@y:z"])
def test_a_url_cannot_be_an_option_or_name_a_program(source, url):
    with pytest.raises(InputError, match="not a git URL"):
        source(url)


def test_a_malformed_password_is_not_echoed(source):
    with pytest.raises(InputError, match="%2F") as error:
        source("file://me:open/sesame@/project")
    assert "sesame" not in str(error.value)


@pytest.fixture
def host(origin):
    """The origin over HTTP on loopback, behind a password."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != f"Basic {base64.b64encode(b'me:open@sesame').decode()}":
                self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
                return
            path, _, query = self.path.partition("?")
            variables = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": str(origin.parent),
                "GIT_HTTP_EXPORT_ALL": "1",
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers["Content-Type"] or "",
            }
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            answer = subprocess.run(["git", "http-backend"], env=variables, input=body, capture_output=True)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer.stdout)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_credentials_are_used_but_never_stored_or_shown(host, source, home, user, git):
    git(user, "config", "--global", "credential.helper", "store")
    with pytest.raises(DaypackError) as refusal:
        source(f"http://me:wrong-sesame@{host}/project")
    opened = source(f"http://me:open%40sesame@{host}/project")
    assert opened.raw("b.txt").data == b"one"
    assert "sesame" not in f"{refusal.value} {opened.key} {opened.name}"
    written = [file for folder in (home / "clones", user) for file in folder.rglob("*") if file.is_file()]
    assert not [file for file in written if b"sesame" in file.read_bytes()]
