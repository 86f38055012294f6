"""A loopback server that speaks Gemini's generateContent wire format."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def answer(text, finish="STOP"):
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": finish}
    usage = {"promptTokenCount": 700, "candidatesTokenCount": 20}
    return 200, {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "gemini-test-001"}, {}


def scored(score):
    return answer(json.dumps({"reason": "as the test says", "score": score}))


def failure(code, message, status="UNAVAILABLE", headers=None, **details):
    """`details` are google.rpc messages by their type, such as RetryInfo."""
    listed = [{"@type": f"type.googleapis.com/google.rpc.{kind}", **body} for kind, body in details.items()]
    return (
        code,
        {"error": {"code": code, "message": message, "status": status, "details": listed}},
        headers or {},
    )


def over_quota(period, delay):
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier", "quotaValue": "20"}
    details = {"QuotaFailure": {"violations": [violation]}, "RetryInfo": {"retryDelay": delay}}
    return failure(429, "You exceeded your current quota.", "RESOURCE_EXHAUSTED", **details)


def texts_of(request):
    return [part["text"] for part in request["contents"][0]["parts"] if "text" in part]


def believes_in_new_buildings(request):
    return scored(5 if texts_of(request)[-1].startswith("Claim: A building appeared") else 1)


class GeminiServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.respond, self.delay = believes_in_new_buildings, 0
        self.requests, self.times, self.keys = [], [], set()
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that timed out has hung up."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request)
            server.times.append(time.monotonic())
            server.keys.add(self.headers["x-goog-api-key"])
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
            code, body, headers = self._refusal() or server.respond(request)
        time.sleep(server.delay)
        with server.lock:
            server.in_flight -= 1
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(code)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def _refusal(self):
        if int(self.headers.get("X-Server-Timeout", 10)) < 10:
            return failure(400, "Manually set deadline is too short.", "INVALID_ARGUMENT")
        if "-latest:" in self.path and not self.path.startswith("/v1beta/"):
            return failure(404, "The model is not found for API version v1.", "NOT_FOUND")
        return None

    def log_message(self, *arguments):
        pass
