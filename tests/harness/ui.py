"""`sillage ui` as its page sees it."""
import http.client
import json
import os
import signal
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Sequence
from urllib.parse import quote, urlencode, urlsplit

from .sandbox import Sandbox, Word

PLOTS = ("counter", "heap")


class Block(NamedTuple):
    """A slice, `count` merged ones, or a counter's point, whose name is its value."""
    track: str
    thread: int
    level: int | str
    begin: int
    length: int
    name: Any
    count: int  # type: ignore[assignment]


class Ui:
    def __init__(self, box: Sandbox, *arguments: Word, wrapper: Sequence[Word] = (),
                 **options: Any) -> None:
        self.process = box.start(*wrapper, "sillage", "ui", *arguments, **options)
        self.is_wrapped = bool(wrapper)
        assert self.process.stdout and self.process.stderr
        self.address = self.process.stdout.readline().strip()
        assert self.address, self.process.stderr.read()
        self.parts = urlsplit(self.address)
        self.overview = self.ask("overview")
        self.rows = {row[0]: row[1:] for row in self.overview["rows"]}

    def send(self, path: str, method: str = "GET", **headers: str) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(self.parts.netloc, timeout=120)
        connection.request(method, path, headers=headers)
        return connection

    def path(self, question: str, **parameters: Any) -> str:
        return f"{self.parts.path}{question}?{urlencode(parameters, quote_via=quote)}"

    def ask(self, question: str, **parameters: Any) -> Any:
        response = self.send(self.path(question, **parameters)).getresponse()
        body = response.read()
        assert response.status == 200, body
        return json.loads(body)

    def view(self, begin: int, end: int, resolution: int = 0, rows: Any = None) -> Iterator[Block]:
        answer = self.ask("view", begin=begin, end=end, resolution=resolution,
                          rows="_".join(map(str, rows or self.rows)))
        for number, numbers in answer["blocks"].items():
            track, thread, level = self.rows[int(number)]
            time = 0
            for at in range(0, len(numbers), 3 if track in PLOTS else 5):
                time += numbers[at]
                length, name = ((0, numbers[at + 2]) if track in PLOTS else
                                (numbers[at + 2], answer["names"][numbers[at + 3]][0]))
                yield Block(track, thread, level, time, length, name, numbers[at + 1])

    def every_block(self, steps: int = 8) -> list[Block]:
        """All that the deepest zoom shows, asked for in parts that each fit into an answer."""
        edges = [self.overview["duration"] * step // steps for step in range(steps)]
        edges.append(self.overview["duration"] + 1)
        return [block for begin, end in zip(edges, edges[1:]) for block in self.view(begin, end - 1)
                if block.begin >= begin]

    def stop(self) -> str:
        """Presses Ctrl-C, and gives what it had to say."""
        pid = self.process.pid
        if self.is_wrapped:
            pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
        os.kill(pid, signal.SIGINT)
        complaints = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0, complaints
        return complaints
