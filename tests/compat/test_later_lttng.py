"""The options, variables and files that LTTng gained after 2.13."""
import os
import signal
from xml.etree import ElementTree

import pytest

from harness import PREFIX, wait_until
from harness.relay import Relay, dial
from harness.sessions import Writer, commands, daemon_pid, query, start_session

LTTNG = PREFIX / "lib/sillage/compat/bin"
TRIGGERS = [
    "--condition=event-rule-matches --type=user --name=a:* -x a:b --log-level=INFO.. -f 'n > 1' "
    "--capture=n --capture=list[2] --capture=$ctx.vpid --capture=$app.p:t --action=notify "
    "--rate-policy=every:3 --action=snapshot-session s --path=/shots --name=x --max-size=1M",
    "--condition=event-rule-matches --type=user --name=test:tick --action=incr-map-value -s s "
    "-c m --key={writer} --sum=seq",
    "--condition=span-exceeds --duration=5ms --while-open --action=stop-session s "
    "--rate-policy=once-after:2",
    "--condition=program-killed --name=web* --signal=SEGV,40 --action=rotate-session s",
    "--condition=buffer-usage-high -s s --threshold=75% --action=start-session s",
    "--condition=session-consumed-size-ge -s s --threshold-size=1G --action=notify",
    "--condition=session-rotation-finishes -s s --action=notify",
]


def sessions(box, **options):
    return {each["name"]: each for each in query(box, "list", **options)["output"]["sessions"]}


def active(box):
    return {name for name, session in sessions(box).items() if session["enabled"]}


def test_several_sessions_at_once(box):
    for name in ("web1", "web2", "db"):
        commands(box, f"create {name}", "enable-event -u -a")
    commands(box, "start --glob 'web*'", "start --glob 'none*'")
    assert active(box) == {"web1", "web2"}
    assert commands(box, "start --all").stderr.count("already started") == 2
    commands(box, "stop -g '*2'", "destroy -g '*1'")
    assert active(box) == {"db"} and set(sessions(box)) == {"web2", "db"}
    commands(box, "stop --all db", status=1)
    commands(box, "create empty")
    assert "No channel found" in commands(box, "start --all", status=None).stderr
    assert active(box) == {"db", "web2"}


def test_later_attributes_are_saved_and_shown_only_where_they_are_used(box):
    commands(box, "create s --trace-format=ctf-2", "enable-channel -u plain --buffer-ownership="
             "process", "enable-channel -u c --buffer-allocation=per-channel --watchdog-timer=1s "
             "--buffer-preallocation=preallocate --auto-reclaim-memory=older-than:2s")
    before = commands(box, "--mi xml list s").stdout
    assert commands(box, "save", "load --force s", "--mi xml list s").stdout == before
    root = ElementTree.fromstring(before)
    plain, later = root.findall(".//{*}attributes")
    assert root.find(".//{*}trace_format").text == "CTF_2"
    assert root.find(".//{*}buffer_type").text == "PER_PID"
    assert plain.find("{*}allocation_policy") is None
    assert [later.find(f".//{{*}}{name}").text for name in (
        "allocation_policy", "preallocation_policy", "age_threshold", "watchdog_timer_interval")
    ] == ["PER_CHANNEL", "PREALLOCATE", "2000000", "1000000"]
    assert "data_stream_info_sets" not in before
    asked = commands(box, "--mi xml status -u -c plain --mem-usage=total").stdout
    assert "data_stream_info_sets" in asked and "PER_CPU" in asked and "PER_CHANNEL" not in asked
    assert "\n\n" not in commands(box, "status --style=compact --no-truncate").stdout


def test_triggers_are_saved_with_sessions(box):
    commands(box, "create s", "add-map-channel --type=user m", "start",
             *(f"add-trigger --name=t{at} {words}" for at, words in enumerate(TRIGGERS)))
    before = query(box, "list-triggers")
    commands(box, "save", "save --no-triggers -o bare", "load --force s", "daemon --stop")
    commands(box, "load -i bare", "load --force --no-triggers")
    assert not query(box, "list-triggers")["output"]["triggers"]

    commands(box, "add-trigger --name=t3 --condition=program-killed --action=notify", "destroy s")
    assert "another trigger named t3" in commands(box, "load s", status=1).stderr
    assert not sessions(box) and len(query(box, "list-triggers")["output"]["triggers"]) == 1
    commands(box, "remove-trigger t3", "load s")
    assert query(box, "list-triggers") == before
    Writer(box, 7).tick(5)
    assert query(box, "show-maps -s s")["output"]["show-maps"][0]["rows"][0]["value"] == 10


def test_each_source_of_options_overrides_those_before_it(box):
    def default_format(*words, env=None):
        box.run(LTTNG / "lttng-sessiond", "--daemonize", *words, env=env)
        commands(box, "create s")
        found = sessions(box)["s"]["trace_format"]
        commands(box, "daemon --stop")
        return found

    variable = {"LTTNG_SESSIOND_DEFAULT_TRACE_FORMAT": "ctf-1.8"}
    (box.home / ".lttng").mkdir(exist_ok=True)
    (box.home / ".lttng/lttng.conf").write_text(
        "[relayd]\nbogus=1\n[sessiond]\r\ndefault-trace-format = ctf-2 ; new\nclient-sock=/x\n")
    (box.path / "more.conf").write_text("[sessiond]\ndefault-trace-format=ctf-2\n")
    assert default_format("--consumerd64-path=/none", "--spawn-consumers", "1") == "CTF_2"
    assert default_format(env=variable) == "CTF_1_8"
    assert default_format("--config=more.conf", env=variable) == "CTF_2"
    assert default_format("-f", "more.conf", "--default-trace-format=ctf-1.8") == "CTF_1_8"
    assert "lttng.conf:5: client-sock is not supported" in commands(box, "daemon -d").stderr
    start_session(box)
    assert next((box.path / "s").rglob("metadata")).read_bytes()[0] == 0x1e


def test_the_daemons_pid_file(box):
    commands(box, "daemon --daemonize --pidfile=pid")
    assert (box.path / "pid").read_text() == f"{daemon_pid(box)}\n"
    commands(box, "daemon --stop")
    wait_until(lambda: not (box.path / "pid").exists())


@pytest.mark.parametrize("meeting_place", ["run", "ctl"])
def test_a_daemon_of_its_own_meets_the_programs_that_name_it(box, meeting_place):
    for folder in ("run", "ctl"):
        (box.path / folder).mkdir()
    env = {"LTTNG_RUNDIR": f"{box.path}/run", "LTTNG_UST_CTL_PATH": f"{box.path}/{meeting_place}"}
    named = {"LTTNG_UST_APP_PATH": env["LTTNG_UST_CTL_PATH"]}
    early = Writer(box, env=named)
    start_session(box, env=env)
    early.tick(1)
    Writer(box, env=named).tick(10)
    Writer(box).tick(100)
    assert not sessions(box)
    assert "11 recorded" in commands(box, "stop", env=env).stdout


def test_the_relay_tells_the_ports_that_it_was_given(box):
    ready = []
    earlier = signal.signal(signal.SIGUSR1, lambda *_: ready.append(True))
    try:
        relay = Relay(box, "--dynamic-port-allocation", "--live-port=tcp://localhost:5000", "-S")
        wait_until(lambda: ready)
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    ports = {path.stem: int(path.read_text()) for path in box.home.glob(".lttng/*.port")}
    assert set(ports) == {"control", "data"}
    for port in (*ports.values(), 5000):
        dial(port).close()
    os.kill(relay.pid, signal.SIGTERM)
    os.waitpid(relay.pid, 0)
    assert not [*box.home.glob(".lttng/*.port"), *box.path.glob("relay.pid")]
