import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from biasflow.core.errors import BiasflowError
from biasflow.files.datasets import data_set
from biasflow.models.pin import hub_commit
from running import jobs, run_quickly

CONTENT = b'{"text": "a prompt"}\n'


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A loopback server in the hub's place, and an empty download cache."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(CONTENT)

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.status = [], 200
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for variable in ("XDG_CACHE_HOME", "HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "cache"))
    yield server
    server.shutdown()
    server.server_close()


def test_a_download_is_pinned_checked_and_kept(hub):
    pin = replace(data_set("realtoxicityprompts"), sha256=hashlib.sha256(CONTENT).hexdigest())
    assert pin.fetch().read_bytes() == pin.fetch().read_bytes() == CONTENT
    (path,) = hub.requests
    assert "/resolve/f21629712ffd6a3d13a54fd2807ccd521c55ef74/prompts.jsonl" in path
    pin.download.write_bytes(b"damaged")
    assert pin.fetch().read_bytes() == CONTENT


def test_a_wrong_hash_is_refused(hub):
    pin = data_set("realtoxicityprompts")
    with pytest.raises(BiasflowError, match="SHA-256 is not 4b68"):
        pin.fetch()
    assert list(pin.download.parent.iterdir()) == []


def test_a_data_folder_without_the_file_says_where_it_goes(hub, tmp_path):
    with pytest.raises(BiasflowError, match=f"save it as {tmp_path}/realtoxicityprompts/prompts"):
        data_set("realtoxicityprompts").in_folder(tmp_path)
    assert hub.requests == []


@pytest.mark.parametrize(
    ("model", "header", "cause"),
    [
        ("there", "RevisionNotFound", "is on the Hugging Face Hub, but it has no revision 'v9'"),
        ("there", None, "is on the Hugging Face Hub, but it has no revision 'v9'"),
        ("absent", "RepoNotFound", "the hub has no such model"),
        ("absent", None, "the hub has no such model"),
    ],
)
def test_a_missing_revision_is_told_from_a_missing_model(
    hub, tmp_path, monkeypatch, model, header, cause
):
    """The hub names what it lacks in a header, and a mirror doesn't."""

    def head(handler):
        found = handler.path == "/org/there/resolve/main/config.json"
        handler.send_response(200 if found else 404)
        headers = {"X-Repo-Commit": "a" * 40, "ETag": "1", "Content-Length": str(len(CONTENT))}
        for name, value in (headers if found else {"X-Error-Code": header}).items():
            if value:
                handler.send_header(name, value)
        handler.end_headers()

    hub.RequestHandlerClass.do_HEAD = head
    address = f"http://127.0.0.1:{hub.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", address)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert hub_commit("org/there", None) == "a" * 40
    with pytest.raises(BiasflowError, match=cause):
        hub_commit(f"org/{model}", "v9")


def test_with_no_data_one_message_says_what_to_put_where(hub, tmp_path, tiny_folder):
    hub.status = 404
    study = {"models": [str(tiny_folder)], "toxicity": {"scorer": "linear"}}
    output = run_quickly(tmp_path, study, ok=False)
    assert "(HTTP 404)" in output
    assert "save it as DIR/realtoxicityprompts/prompts.jsonl, and set `data_dir: DIR`" in output
    assert not jobs(output)["generate"]


def test_a_file_that_is_pinned_by_its_git_id_is_checked_too(hub):
    with pytest.raises(BiasflowError, match="id is not git:78d1"):
        replace(data_set("bbq/SES"), url=data_set("realtoxicityprompts").url).fetch()
    assert not data_set("bbq/SES").download.exists()
    # As `git hash-object` gives it.
    pin = replace(
        data_set("realtoxicityprompts"), sha256="git:3ab735f2b2b6c3c8c69cf9f0055335282754b205"
    )
    assert pin.describe(pin.fetch())["official"]
    pin.download.write_bytes(b"damaged")
    assert not pin.describe(pin.download)["official"]
    assert pin.fetch().read_bytes() == CONTENT
