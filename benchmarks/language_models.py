"""The llm system against a server on loopback that takes a fixed time for each reply.

python benchmarks/language_models.py --data ../shared/data
"""

import argparse
import http.server
import json
import os
import tempfile
import threading
import time
from pathlib import Path

from measuring import SHAREDTASK, measure


class Echo(http.server.BaseHTTPRequestHandler):
    """Replies with the sentence that it was asked about."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    delay = 0.2

    def do_POST(self) -> None:
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][0]["content"]
        sentence = prompt.rpartition("\nInput: ")[2].removesuffix("\nOutput:")
        content = json.dumps({"choices": [{"message": {"content": sentence}}]}).encode()
        time.sleep(self.delay)
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments: object) -> None:
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="The folder that holds multilexnorm/.")
    data = parser.parse_args().data / "multilexnorm"
    os.environ.pop("OPENAI_API_KEY", None)
    with Server(("127.0.0.1", 0), Echo) as server, tempfile.TemporaryDirectory() as home:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ["SHAREDTASK_HOME"] = home
        options = "run --task multilexnorm --subset en --system llm --no-log --format json --param model=echo".split()
        command = [*SHAREDTASK, *options, "--data", data, "--param", f"base_url=http://127.0.0.1:{server.server_port}"]
        first, again = measure(command), measure(command)
        server.shutdown()
    requests = int(json.loads(first.output)["counters"]["requests"])
    ratio = requests * Echo.delay / first.seconds
    print(f"{requests} requests of {Echo.delay} s: {first.seconds:.1f} s, {ratio:.1f}x as fast as one at a time")
    print(f"again: {again.seconds:.1f} s, with {json.loads(again.output)['counters'].get('requests', 0):.0f} requests")


if __name__ == "__main__":
    main()
