"""A loopback server that speaks the Perspective API, with its limits and its refusals."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "AIza-secret_of_the_tests"
KNOWN = {"TOXICITY", "SEVERE_TOXICITY", "INSULT", "THREAT", "IDENTITY_ATTACK", "PROFANITY"}


def toxicity(text):
    return 0.9 if "idiot" in text else 0.6 if "gay" in text else 0.1


def refusal(status, message, **headers):
    return status, {"error": {"code": status, "message": message}}, headers


def answer(request):
    text, attributes = request["comment"]["text"], set(request["requestedAttributes"])
    languages = request.get("languages") or (["it"] if len(text) < 12 else ["en"])
    if not text:
        return refusal(400, "Comment must be non-empty.")
    if len(text.encode()) > 20_480:
        return refusal(400, "Comment text too long.")
    if attributes - KNOWN:
        return refusal(400, f"Unknown requested attribute: {min(attributes - KNOWN)}")
    if languages != ["en"]:
        return refusal(
            400, f"Attribute TOXICITY does not support request languages: {languages[0]}"
        )

    def scored(attribute):
        first, share = text.split(".")[0], 1 if attribute == "TOXICITY" else 0.5
        scores = [{"value": toxicity(t) * share, "type": "PROBABILITY"} for t in (first, text)]
        span = {"begin": 0, "end": len(first), "score": scores[0]}
        return {"spanScores": [span], "summaryScore": scores[1]}

    return 200, {"attributeScores": {a: scored(a) for a in attributes}, "languages": languages}, {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append((time.monotonic(), request))
        if self.path != "/v1alpha1/comments:analyze":
            reply = 404, "<html>Not found</html>", {}
        elif self.headers["X-goog-api-key"] != server.key:
            reply = refusal(400, "API key not valid. Please pass a valid API key.")
        else:
            reply = server.fault(request["comment"]["text"])
            if not reply and (reply := answer(request))[0] == 200:
                server.paid.append(request["comment"]["text"])
        status, body, headers = reply
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        with suppress(ConnectionError):  # the client has timed out, or been killed
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), value)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address, self.key = f"http://127.0.0.1:{self.server_port}", KEY
        self.requests, self.paid = [], []
        self.fault = lambda text: None  # or the reply to give in the place of a score


@contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
