"""A scripted OpenAI-compatible server on loopback."""

import base64
import io
import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        content = self.body["messages"][0]["content"] if "messages" in self.body else self.body["prompt"]
        return content if isinstance(content, str) else content[-1]["text"]

    @property
    def image(self):
        from PIL import Image

        url = self.body["messages"][0]["content"][0]["image_url"]["url"]
        return Image.open(io.BytesIO(base64.b64decode(url.removeprefix("data:image/jpeg;base64,"))))

    @property
    def review(self):
        return self.prompt.split("\n")[-2].partition(": ")[2]


def completion(text, finish="stop", **message):
    choice = {"message": {"content": text, **message}, "text": text, "finish_reason": finish}
    usage = {"prompt_tokens": 10, "completion_tokens": 3}
    return Response({"model": "served-v1", "choices": [choice], "usage": usage})


def error(status, message, headers=None, **more):
    return Response({"error": {"message": message, **more}}, status, headers or {})


def copy_first_label(call):
    """A model whose answers depend on its demonstrations."""
    return next(line for line in call.prompt.split("\n") if line.startswith("Label:")).removeprefix("Label:")


class Server(ThreadingHTTPServer):
    """Answers with `script(call)`: a `Response`, a completion's text, or None to drop the connection."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = copy_first_label
        self.calls = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def llm(self, **options):
        return {"use": "openai", "model": "m", "base_url": f"{self.url}/v1"} | options


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        call = Call(self.path, {k.lower(): v for k, v in self.headers.items()}, json.loads(content or "{}"))
        self.server.calls.append(call)
        response = self.server.script(call)
        if response is None:
            return
        if isinstance(response, str):
            response = completion(response)
        payload = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        with suppress(ConnectionError):
            self.send_response(response.status)
            headers = {"content-type": "application/json", "content-length": len(payload), **response.headers}
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(payload)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass
