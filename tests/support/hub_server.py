"""A loopback server that speaks as much of the Hugging Face Hub's protocol as a download needs."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class HubServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.revisions, self.requests = {}, []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def push(self, repository, folder):
        """Make a folder's files the main branch, and return the commit."""
        files = {path.name: path.read_bytes() for path in sorted(folder.iterdir())}
        commit = hashlib.sha1(b"".join(files.values())).hexdigest()
        self.revisions[repository, "main"] = self.revisions[repository, commit] = commit, files
        return commit


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        self.server.requests.append(self.path)
        code, content, headers = self._answer(self.path.partition("?")[0])
        self.send_response(code)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        return content

    def _answer(self, path):
        file = re.fullmatch(r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", path)
        info = re.fullmatch(r"/api/models/([^/]+/[^/]+)(?:/revision/([^/]+))?", path)
        asked = file or info
        if not asked or (key := (asked[1], asked[2] or "main")) not in self.server.revisions:
            return 404, b"", {"X-Error-Code": "RepoNotFound" if asked else "EntryNotFound"}
        commit, files = self.server.revisions[key]
        if info:
            listed = [{"rfilename": name} for name in files]
            return 200, json.dumps({"id": info[1], "sha": commit, "siblings": listed}).encode(), {}
        if (content := files.get(file[3])) is None:
            return 404, b"", {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}
        return 200, content, {"X-Repo-Commit": commit, "ETag": hashlib.sha1(content).hexdigest()}

    def log_message(self, *arguments):
        pass
