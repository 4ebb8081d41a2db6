"""Traces of tests/programs/requests.c that the installed LTTng records."""
from pathlib import Path

from .sandbox import Sandbox


def start_peer_session(box: Sandbox, name: str, *channel_options: str) -> Path:
    """Starts a session that loses nothing, and gives its folder."""
    folder = box.path / "traces" / name
    box.real_lttng("create", name, "--output", folder)
    box.real_lttng("enable-channel", "-u", "--blocking-timeout=inf", *channel_options, "main")
    box.real_lttng("enable-event", "-u", "-c", "main", "app:*")
    box.real_lttng("add-context", "-u", "-t", "vpid", "-t", "vtid")
    box.real_lttng("start")
    return folder


def serve_requests(box: Sandbox, count: int) -> None:
    program = box.compile("requests.c", libraries=["-llttng-ust", "-ldl"], peer=True)
    box.run(program, count // 2, peer=True, env={"LTTNG_UST_ALLOW_BLOCKING": "1"})


def record_requests(box: Sandbox, count: int, name: str = "web") -> Path:
    folder = start_peer_session(box, name)
    serve_requests(box, count)
    box.real_lttng("destroy")
    return folder
