"""`sillage explain` as data."""
import json
from typing import Any

from .sandbox import Sandbox, Word


class Explanation:
    def __init__(self, box: Sandbox, *arguments: Word) -> None:
        self.data: dict[str, Any] = json.loads(box.sillage("explain", "--json", *arguments).stdout)
        self.causes: list[dict[str, Any]] = self.data["causes"]
        self.unseen: str = "\n".join(self.data["unseen"])

    def first(self, *keys: str) -> list[Any]:
        """The cause that is named first, then the first of its parts, and so on."""
        chain = []
        for depth, cause in enumerate(self.causes):
            if cause["depth"] != depth:
                break
            chain.append(tuple(cause[key] for key in keys) if keys[1:] else cause[keys[0]])
        return chain
