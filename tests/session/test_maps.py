"""Maps: what triggers count, add up and time in programs, and each way to read that."""
import os
import re
import sqlite3
import subprocess

import pytest

from harness.numbered import NO_RSEQ
from harness.reporting import SLACK
from harness.sessions import commands, kill_daemon, query

ODD_PATH = "/b'\"\n"


def count(box, key, rule="--name=web:request", more="", channel="m"):
    return commands(box, f"add-trigger --condition=event-rule-matches --type=user {rule} "
                         f"--action=incr-map-value --session=s --channel={channel} --type=user "
                         f"'--key={key}' {more}")


def start(box, options=""):
    commands(box, "create s --no-output", f"add-map-channel --type=user m {options}", "start")
    return box.compile("sessions/counted.c")


def tables(box, options=""):
    return query(box, f"show-maps {options}")["output"]["show-maps"]


def rows(box, options=""):
    return {row["key"]: row for row in tables(box, options)[0]["rows"]}


def values(box, options=""):
    return {key: row["value"] for key, row in rows(box, options).items()}


def test_lttngs_commands_count_each_event_while_the_session_is_started(box):
    program = box.compile("sessions/counted.c")
    count(box, "{{{provider_name}}}/{event_name}", "--name=web:* -x *_*")
    assert "Nothing is counted until" in commands(box, "list-triggers").stderr
    commands(box, "create s --no-output", "add-map-channel --type=user m")
    box.run(program, "plain", 1)
    commands(box, "start")
    box.run(program, "plain", 5)
    commands(box, "stop")
    box.run(program, "plain", 100)
    assert values(box) == {"{web}/web:request": 5, "{web}/web:never": 0}
    commands(box, "start")
    box.run(program, "plain", 2)
    assert values(box, "--non-init-values") == {"{web}/web:request": 7}
    commands(box, "clear")
    box.run(program, "plain", 1)
    commands(box, "remove-trigger trigger0")
    box.run(program, "plain", 100)
    assert values(box) == {"{web}/web:request": 1}
    assert not (box.home / "lttng-traces").exists()


@pytest.mark.parametrize("env", [{}, NO_RSEQ])
def test_no_count_is_lost_between_threads(box, env):
    program = start(box)
    count(box, "all")
    commands(box, "add-map-channel -t user each")
    count(box, "{n}", channel="each")
    box.run(program, "threads", 3000, env=env)
    assert values(box, "-c m") == {"all": 12000}
    assert values(box, "-c each") == {str(n): 4 for n in range(3000)}
    assert sum(table["rows"][0]["value"] for table in tables(box, "-c m --per=cpu")) == 12000


def test_keys_take_fields_and_contexts_and_values_take_sums(box):
    program = start(box)
    count(box, "{path} {status} {hit}")
    count(box, "{$ctx.procname} {$ctx.vuid}", "--name=web:request '--filter=n >= 6'")
    count(box, "n", more="--sum=n")
    count(box, "cost", more="--sum=cost")
    box.run(program, "plain")
    assert values(box) == {"/a 200 true": 4, f"{ODD_PATH} 200 false": 2, f"{ODD_PATH} -1 false": 2,
                           f"{program.name[:15]} {os.getuid()}": 2, "n": 28, "cost": 16}
    assert list(values(box, "--sort-by=value --sort-order=desc --limit=2")) == ["n", "cost"]
    assert list(values(box, "--key=n --key-glob=/a*")) == ["/a 200 true", "n"]


@pytest.mark.parametrize("policy, expected", [("per-event", 8), ("per-rule-match", 10)])
def test_two_triggers_with_one_key(box, policy, expected):
    program = start(box, f"--update-policy={policy}")
    count(box, "k")
    count(box, "k", "--name=web:r* '--filter=n < 2'")
    box.run(program, "plain")
    assert values(box) == {"k": expected}


def test_a_histogram_is_within_its_buckets_width(box):
    program = start(box)
    count(box, "n", more="--histogram=n")
    box.run(program, "plain", 10000)
    row = rows(box)["n"]
    assert (row["value"], row["histogram"]["count"]) == (sum(range(10000)), 10000)
    assert [row["histogram"][name] for name in ("median", "p90", "p99", "max")] == pytest.approx(
        [5000, 9000, 9900, 9999], rel=1 / 16)
    assert all(bucket["count"] == min(bucket["most"], 9999) - bucket["least"] + 1
               for bucket in row["histogram"]["buckets"])


def test_spans_are_timed_counted_once_or_said_to_be_unpaired(box):
    program = start(box)
    count(box, "{event_name} {depth}", "--name=web:scope", "--sum=duration")
    count(box, "{kind}", "--name=web:job", "--histogram=duration")
    count(box, "blur", "--name=web:blur", "--histogram=duration")
    count(box, "outer", "--name=web:scope '--filter=depth == 2'", "--histogram=duration")
    count(box, "{event_name}", "--name=web:scope")
    truth = box.run(program, "spans").stdout
    found = rows(box)
    for depth, least, most in map(str.split, truth.splitlines()):
        assert int(least) - SLACK <= found[f"web:scope {depth}"]["value"] <= int(most) + SLACK
    assert found["web:scope"]["value"] == 3
    assert [found[key]["histogram"]["count"] for key in ("outer", "long", "short", "blur")] == [
        1, 1, 1, 0]
    assert found["long"]["value"] >= 20_000_000
    assert tables(box)[0]["turned_away"] == {"full": 0, "no_field": 0, "unpaired": 3}


def test_a_full_map_counts_what_it_turned_away(box):
    program = start(box, "--max-key-count=10")
    count(box, "{n}")
    count(box, "{size}")
    box.run(program, "plain", 25)
    assert values(box) == {str(n): 1 for n in range(10)}
    warnings = commands(box, "show-maps").stderr
    assert "turned away 15 events" in warnings and "25 events are not in map channel m" in warnings


def test_a_narrow_counter_says_that_it_has_wrapped(box):
    program = start(box, "--value-type=signed-int-32")
    count(box, "n", more="--sum=n")
    box.run("taskset", "-c", min(os.sched_getaffinity(0)), program, "plain", 70000)
    row = rows(box)["n"]
    assert (row["value"], row["has_overflow"]) == (sum(range(70000)) - 2 ** 32, True)


@pytest.mark.parametrize("policy, left", [("sum-into-shared", 160), ("drop", 0)])
def test_counters_of_each_process(box, policy, left):
    program = start(box, f"--buffer-ownership=process --dead-process-policy={policy}")
    count(box, "k")
    for _ in range(20):
        box.run(program, "plain")
    held = box.start(program, "hold", 3, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    held.stdout.readline()
    assert values(box, f"--pid={held.pid}") == {"k": 3}
    assert values(box, "--shared") == {"k": left}
    assert values(box) == {"k": left + 3}
    held.communicate()


def test_counting_goes_on_while_the_daemon_is_dead_and_follows_trackers(box):
    program = start(box)
    count(box, "k")
    box.run(program, "plain", 1)
    kill_daemon(box)
    box.run(program, "plain", 2)
    assert values(box) == {"k": 3}
    commands(box, "track -u --vpid=1")
    box.run(program, "plain", 100)
    assert values(box) == {"k": 3}
    commands(box, "destroy", "create s --no-output", "add-map-channel -t user m", "start")
    box.run(program, "plain", 4)
    assert values(box) == {"k": 4}


def test_the_daemon_counts_other_conditions_and_a_trigger_keeps_its_other_actions(box):
    program = start(box)
    commands(box, "add-trigger --condition=span-exceeds --name=web:scope --duration=1ms "
                  "--action=incr-map-value --channel=m --key=slow")
    count(box, "k", "--name=web:job_begin", "--action=notify")
    box.run(program, "spans")
    assert values(box, "--shared") == {"slow": 3, "k": 0}
    assert values(box) == {"slow": 3, "k": 2}
    triggers = query(box, "list-triggers")["output"]["triggers"]
    assert [trigger["firings"] for trigger in triggers] == [3, 2]


def test_sql_and_prometheus_keep_a_key_as_text(box):
    program = start(box)
    count(box, "{path}")
    count(box, "n", more="--histogram=n")
    box.run(program, "plain", 20)
    database = sqlite3.connect(":memory:")
    database.executescript(commands(box, "export-maps").stdout)
    assert dict(database.execute("SELECT key, sum(value) FROM vmap GROUP BY 1")) == {
        "/a": 10, ODD_PATH: 10, "n": 190}
    assert list(database.execute("SELECT sum(count) FROM buckets")) == [(20,)]
    text = commands(box, "show-maps --prometheus").stdout
    labels = 'session="s",channel="m",type="user"'
    assert f'sillage_map_events_total{{{labels},key="/b\'\\"\\n"}} 10\n' in text
    assert re.findall(r'values_bucket.*le="(.*)"} (\d+)', text) == [
        ("7", "8"), ("15", "16"), ("31", "20"), ("+Inf", "20")]
    assert "\\x0a" in commands(box, "show-maps").stdout
    assert '<value has_overflow="false">10</value>' in commands(box, "--mi xml show-maps").stdout


def test_a_saved_session_keeps_its_map_channels(box):
    start(box, "--buffer-ownership=process --dead-process-policy=drop --max-key-count=7 "
               "--value-type=signed-int-32 --update-policy=per-rule-match")
    commands(box, "add-map-channel -t user")
    before = query(box, "list s")["output"]["sessions"][0]["domains"]
    commands(box, "save s -o saved", "destroy", "load -i saved s")
    assert query(box, "list s")["output"]["sessions"][0]["domains"] == before
    assert [one["name"] for one in before[0]["map_channels"]] == ["m", "channel0"]


TRIGGER = "add-trigger --condition=event-rule-matches -t user --action=incr-map-value -c m"


@pytest.mark.parametrize("line, words", [
    ("add-map-channel -t user m", "already a map channel named m"),
    ("add-map-channel x", "needs a type"),
    ("add-map-channel -t user x --max-key-count=0", "1 to 1,048,576 keys"),
    ("add-map-channel -t user x --dead-process-policy=drop", "needs --buffer-ownership=process"),
    ("show-maps -c x", "no map channel x"),
    (f"{TRIGGER} --key=a{{b", "stray `{` at character 2"),
    (f"{TRIGGER} '--key={{$ctx.ip}}'", "cannot have {$ctx.ip}"),
    (f"{TRIGGER} --key=k --rate-policy=every:2", "no rate policy"),
    (f"{TRIGGER} --key=k --type=kernel", "--type=user"),
    ("add-trigger --condition=program-killed --action=incr-map-value -c m --key={x}",
     "plain text")])
def test_mistakes_are_named(box, line, words):
    commands(box, "create s --no-output", "add-map-channel --type=user m")
    assert words in commands(box, line, status=1).stderr
