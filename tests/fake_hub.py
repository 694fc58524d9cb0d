"""A Hugging Face hub on this machine, which serves a folder and records what is asked of it."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        repository, _, name = self.path.lstrip("/").partition("/resolve/main/")
        self.server.asked.append(f"{repository}/{name}")
        folder = self.server.folder / repository
        if (folder / "GATED").exists():
            status, problem = 401, "GatedRepo"
        elif not (name and folder.is_dir()):
            status, problem = 404, "RepoNotFound"
        else:
            status, problem = (200, "") if (folder / name).is_file() else (404, "EntryNotFound")
        content = b"" if problem else (folder / name).read_bytes()
        self.send_response(status)
        self.send_header("X-Error-Code", problem)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.asked = folder / "served", []
        address, cache = f"http://127.0.0.1:{server.server_port}", str(folder / "cache")
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        for name, value in (("ENDPOINT", address), ("HUGGINGFACE_CO_URL_TEMPLATE", template)):
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", cache)
        for name, value in (("HF_ENDPOINT", address), ("HF_HUB_CACHE", cache)):
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
