"""Root's daemon and the services that systemd confines."""
import pytest

from harness import read_trace

pytestmark = [pytest.mark.guest, pytest.mark.xdist_group("systemd")]

COUNT = 200
USUAL_CALLS = "SystemCallFilter=@system-service"
TRACED = {
    "ipc": ["PrivateIPC=yes"],
    "dynamic": ["DynamicUser=yes"],
    "filtered": [USUAL_CALLS],
    "all": ["PrivateIPC=yes", "DynamicUser=yes", USUAL_CALLS],
}
# Their filters may kill a call that tracing needs.
TRACED_OR_NAMED = {
    "noipc": [*TRACED["all"], "SystemCallFilter=~@ipc"],
    "limited": [*TRACED["all"], "SystemCallFilter=~@privileged @resources"],
}
SERVICES = {**TRACED, **TRACED_OR_NAMED}


def unit(when, name):
    """The program has the unit's name, by which events and messages are told apart."""
    # A filter for each architecture is slow to compile under emulation, so one service has those.
    native = [] if name in ("ipc", "filtered") else ["SystemCallArchitectures=native"]
    wait_for = "/run/go" if when == "early" else ""
    return "\n".join(["[Service]", *SERVICES[name], *native,
                      f"ExecStart=/usr/local/bin/{when}-{name} {COUNT} {wait_for}"])


def test_services_run_unharmed_and_are_traced_from_their_first_event(host):
    """The early ones start before the daemon and emit after `start`; the late ones start then."""
    names = {when: " ".join(f"{when}-{name}" for name in SERVICES) for when in ("early", "late")}
    for when in names:
        for name in SERVICES:
            (host.path / f"{when}-{name}.service").write_text(unit(when, name))
    host.shell(f"""
        cp *.service /etc/systemd/system
        cp {host.guest.compile("service.c")} /usr/local/bin/service
        for name in {names["early"]} {names["late"]}; do
            ln /usr/local/bin/service /usr/local/bin/$name
        done
        have_said() {{ [ $(cat /run/$1-*.out | grep -c $2) = {len(SERVICES)} ]; }}

        systemctl start {names["early"]}
        soon have_said early started
        systemctl start sillage
        sillage create s --output $PWD/trace
        sillage enable-event -u service:step
        sillage add-context -u -t procname
        sillage start
        touch /run/go
        systemctl start {names["late"]}
        soon have_said early finished
        soon have_said late finished
        sillage stop >stopped 2>&1 || true
        sillage destroy >/dev/null 2>&1 || true
        systemctl stop sillage
        systemctl list-units --plain --no-legend --state=failed 'early-*' 'late-*' >failed
    """)
    assert not (host.path / "failed").read_text()
    trace, said = read_trace(host.path / "trace"), (host.path / "stopped").read_text()
    outcomes = {}
    for when in names:
        for name in SERVICES:
            program = f"{when}-{name}"
            numbers = [event["n"] for event in trace.events if event["procname"] == program]
            if numbers != list(range(COUNT)) and not (name in TRACED_OR_NAMED and program in said):
                outcomes[program] = len(numbers)
    assert not outcomes, said
