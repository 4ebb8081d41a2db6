"""LTTng's own logging agents, unchanged, under Sillage's daemon."""
import socket
import struct

import pytest

from harness import ROOT, read_trace, wait_until
from harness.users import HAS_SEVERAL_USERS

# An interpreter that was not built with the sanitizers cannot load a library that was.
with_real_agent = pytest.mark.unsanitized

LOGGER = """
import logging, sys, lttngust
logging.getLogger("shop.cart"), logging.getLogger("db")
logging.getLogger().addHandler(logging.NullHandler())
print("ready", flush=True)
for line in sys.stdin:
    for name in "shop.cart", "db":
        logging.getLogger(name).info("%s info", line.strip())
        logging.getLogger(name).error("%s error", line.strip())
    print("logged", flush=True)
"""

GREET = """
import socket, struct, sys
agent = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
try:
    agent.sendall(struct.pack(">4I", 5, 1, 2, 0))
    print(len(agent.recv(16)))
except ConnectionError:
    print(0)
"""


def start_logger(box):
    program = box.start("/usr/bin/python3", "-c", LOGGER)
    assert program.stdout.readline() == "ready\n"
    return program


def log(program, word):
    print(word, file=program.stdin, flush=True)
    assert program.stdout.readline() == "logged\n"


def messages(box, event="lttng_python:event"):
    box.sillage("destroy")
    return [(each["logger_name"], each["msg"])
            for each in read_trace(box.path / "trace").named(event)]


def port_of(box):
    return int((box.home / ".lttng/agent.port").read_text())


def introduce(box, domain):
    agent = socket.create_connection(("127.0.0.1", port_of(box)), timeout=60)
    agent.sendall(struct.pack(">4I", domain, 1, 2, 0))
    return agent


def command_of(agent):
    size, command, _ = struct.unpack(">QII", agent.recv(16, socket.MSG_WAITALL))
    return command, agent.recv(size, socket.MSG_WAITALL) if size else b""


@with_real_agent
def test_rules_are_in_force_when_their_commands_return(box):
    box.sillage("create", "-o", "trace")
    box.sillage("start", status=None)
    program = start_logger(box)
    assert "- shop.cart\n" in box.sillage("list", "--python").stdout
    log(program, "before")
    box.sillage("enable-event", "--python", "shop.*", "--loglevel=PYTHON_WARNING")
    box.sillage("start", status=None)
    log(program, "first")
    box.sillage("enable-event", "--python", "db", "--filter", 'msg == "* info"')
    box.sillage("disable-event", "--python", "shop.*")
    log(program, "second")
    assert messages(box) == [("shop.cart", "first error"), ("db", "second info")]


@with_real_agent
def test_a_saved_session_keeps_its_loggers_and_contexts(box):
    box.sillage("create", "logs", "-o", "trace")
    box.sillage("enable-event", "--python", "db", "--loglevel-only=INFO")
    box.sillage("add-context", "--python", "--type=vpid")
    listing = box.sillage("list", "logs", "--python").stdout
    assert "db (loglevel == PYTHON_INFO (20))" in listing
    assert "<type>PYTHON</type>" in box.sillage("--mi=xml", "list", "logs").stdout
    box.sillage("save", "logs")
    box.sillage("destroy")
    box.sillage("load", "logs")
    assert box.sillage("list", "logs", "--python").stdout == listing
    box.sillage("start", "logs")
    program = start_logger(box)
    log(program, "one")
    box.sillage("destroy", "logs")
    [event] = read_trace(box.path / "trace").named("lttng_python:event")
    assert (event["msg"], event["vpid"]) == ("one info", program.pid)


@with_real_agent
def test_a_trigger_fires_on_a_log_record(box):
    box.sillage("create", "logs", "-o", "trace")
    box.sillage("enable-event", "-u", "nothing:*")
    box.sillage("add-trigger", "--condition=event-rule-matches", "--type=python", "--name=db",
                "--log-level=ERROR..", "--action=start-session", "logs")
    assert "python:logging, log level at least ERROR" in box.sillage("list-triggers").stdout
    log(start_logger(box), "one")
    wait_until(lambda: "[active]" in box.sillage("list").stdout)


def test_a_log4j2_agent_is_told_its_own_rules_and_a_silent_one_stalls_nothing(box):
    box.sillage("create", "-o", "trace")
    box.sillage("enable-event", "--log4j2", "shop", "--loglevel=WARN")
    box.sillage("enable-event", "--jul", "other")
    with introduce(box, 6) as agent:
        command, payload = command_of(agent)
        assert (command, payload[8:264].rstrip(b"\0")) == (2, b"shop")
        agent.sendall(struct.pack(">I", 1))
        assert command_of(agent) == (4, b"")
        box.sillage("disable-event", "--log4j2", "shop")
        assert command_of(agent) == (3, b"shop".ljust(256, b"\0"))
    with introduce(box, 99) as stranger:
        assert stranger.recv(1) == b""


@pytest.mark.skipif(not HAS_SEVERAL_USERS, reason="needs several users")
def test_only_a_user_who_may_be_traced_gets_an_answer(box):
    def answer_to(user, port):
        return int(box.run("setpriv", f"--reuid={user}", "/usr/bin/python3", "-c", GREET,
                           port).stdout)

    box.sillage("create", "-o", "trace")
    assert [answer_to(user, port_of(box)) for user in (0, 1000)] == [16, 0]
    box.sillage("create", "-o", "everybody", env={"LTTNG_HOME": ""})
    assert answer_to(1000, box.run("cat", "/run/lttng/agent.port").stdout) == 16


def test_what_a_logging_domain_cannot_do_is_refused(box):
    box.sillage("create", "-o", "trace")
    for arguments, cause in [
            (["--python", "--all", "--exclude=db"], "no exclusion"),
            (["--python", "db", "--loglevel=SEVERE"], "CRITICAL, ERROR"),
            (["--python", "db", "--syscall"], "exclude each other"),
            (["--python", "--jul", "db"], "exclude each other")]:
        result = box.sillage("enable-event", *arguments, status=None)
        assert result.returncode and cause in result.stderr
    elsewhere = box.sillage("enable-event", "--python", "db", "--channel=mine")
    assert "always in the channel lttng_python_channel" in elsewhere.stderr


def run_java(box):
    jars = ["lttng-ust-agent-common", "lttng-ust-agent-jul", "lttng-ust-agent-log4j", "log4j-1.2"]
    box.sillage("start")
    box.run("java", "-cp", ":".join(f"/usr/share/java/{jar}.jar" for jar in jars),
            ROOT / "tests/programs/agents/Logs.java")


@pytest.mark.manual
def test_both_agents_for_java(box):
    box.sillage("create", "-o", "trace")
    box.sillage("enable-event", "--jul", "shop.*", "--loglevel=WARNING")
    box.sillage("enable-event", "--log4j", "--all", "--loglevel-only=LOG4J_DEBUG")
    run_java(box)
    assert messages(box, "lttng_jul:event") == [("shop.cart", "jul severe")]
    assert [each["msg"] for each in read_trace(box.path / "trace").named("lttng_log4j:event")] == [
        "log4j debug"]


@pytest.mark.manual
def test_java_gives_contexts_to_events_and_filters(box):
    box.sillage("create", "-o", "trace")
    box.sillage("enable-event", "--jul", "--all", "--filter",
                '$app.shop:user == "a*" && $app.shop:order > 1')
    box.sillage("add-context", "--jul", "-t", "$app.shop:user,$app.shop:order,$app.shop:none")
    run_java(box)
    box.sillage("destroy")
    [event] = read_trace(box.path / "trace").named("lttng_jul:event")
    assert [event[name] for name in ["msg", "_app_shop_user", "_app_shop_order", "_app_shop_none"]
            ] == ["jul severe", "ada", "2", ""]


def test_a_provider_of_contexts_serves_a_loaded_session_until_it_unregisters(box):
    program = box.compile("agents/contexts.c", peer=True, libraries=["-llttng-ust", "-ldl"])
    box.sillage("create", "app", "-o", "trace")
    box.sillage("enable-event", "-u", "lttng_ust_tracef:*", "--filter",
                'msg == "gone" || $app.shop:price >= 2 && $app.shop:item != "milk"')
    box.sillage("add-context", "-u", "-t", "$app.shop:item,vpid,$app.shop:price")
    for command in "save", "destroy", "load", "start":
        box.sillage(command, "app")
    box.run(program)
    box.sillage("destroy", "app")
    assert [(event["_app_shop_item"], event["_app_shop_price"])
            for event in read_trace(box.path / "trace").events] == [("t" * 999, "2.1"), ("", "")]


@with_real_agent
def test_liblttng_ctl_enables_and_lists_loggers(box):
    box.sillage("create", "logs", "-o", "trace")
    program = start_logger(box)
    listed = box.run(box.compile("agents/control.c", peer=True, libraries=["-llttng-ctl"])).stdout
    assert "logger shop.cart\n" in listed and "rule db 40\n" in listed
    box.sillage("start")
    log(program, "one")
    assert messages(box) == [("db", "one error")]
