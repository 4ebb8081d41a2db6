"""`record --pid` never changes what a process does, wherever the recorder dies."""
import re

import pytest

from harness.reporting import Report

ALL = "--functions --malloc --locks --discard --buffer-size=64k"
KINDS = ("spin", "call", "sleep", "read", "suspend")
BUSY = "call call call call spin spin allocate allocate allocate lock lock lock load alert spawn"


def sabotage(machine, stride):
    """A shell function: records, and strikes at step $1. It fails if there was no such step."""
    saboteur = machine.compile("saboteur.c", "-shared", "-fPIC")
    # A step takes seconds under emulation. Only runs of like steps are thinned, as of patches.
    stride = max(stride, 30) if machine.guest else stride
    return f"""
        strike() {{
            rm -f reached
            # With no event, there are no symbols to keep, which would take most of the time.
            STEP=$1 STRIDE={stride} LD_PRELOAD={saboteur} sillage record --pid $pid {ALL} -x '*' \
                -o $(mktemp -d -p $pipes) --duration=1ms 2>t.log 3>&- 4<&- ||
                [ -e reached ] || fail "$(cat t.log)"
            [ -e reached ]
        }}
        """


def forms(*quick):
    """Every kind with every step is the long form."""
    return [*(pytest.param(kind, 40, id=f"{kind}-quick") for kind in quick),
            *(pytest.param(kind, 1, id=f"{kind}-full", marks=pytest.mark.manual) for kind in KINDS)]


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind, stride", forms("spin", "sleep"))
def test_a_kill_at_every_step(machine, kind, stride):
    """Each kill hits a process that is new, and the attach after it must succeed."""
    # Under emulation only the quick forms take each step. The five long ones share them out.
    leap, first = (len(KINDS), KINDS.index(kind)) if machine.guest and stride == 1 else (1, 0)
    steps = machine.shell(sabotage(machine, stride) + f"""
        step={first + 1 - leap}
        while true; do
            start {machine.compile("steady.c")} {kind}
            step=$((step + {leap}))
            strike $step || break
            [ $((step / {leap} % 8)) != 0 ] || ! strike 0
            stop
        done
        stop
        echo $step""", timeout=3000)
    assert int(steps) > 25


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind, stride", [
    ("read", 40), *(pytest.param(kind, 10, marks=pytest.mark.manual)
                    for kind in ("sleep", "epoll", "suspend"))])
def test_a_signal_at_any_step_ends_the_call_as_it_would_have(machine, kind, stride):
    steps = machine.shell(sabotage(machine, stride) + f"""
        start {machine.compile("steady.c")} {kind}
        export VICTIM=$pid
        strike 0 || true
        step=1
        while await is_waiting && strike $step; do
            expect woken
            {"tell again" if machine.guest and kind == "epoll" else ""}
            step=$((step + 1))
        done
        stop
        echo $step""")
    assert int(steps) > 20


@pytest.mark.parametrize("kind", ["sleep", "read", "epoll", "suspend", "doze"])
def test_a_waiting_thread_notices_nothing(machine, kind):
    call = machine.shell(f"""
        start {machine.compile("steady.c")} {kind}
        for trace in a b; do
            await is_waiting
            sillage record --pid $pid -o $trace --duration=1ms {ALL} -x '*' 3>&-
        done
        await is_waiting
        cut -d' ' -f1 /proc/$pid/syscall
        stop""")
    # restart_syscall() sleeps for only the time that is left.
    assert kind != "sleep" or int(call) == (128 if machine.guest else 219)


@pytest.mark.unsanitized
@pytest.mark.parametrize("rounds, last", [
    (18, "fork"), pytest.param(1000, "fork", marks=pytest.mark.manual),
    # A thread that sleeps is always the one that is borrowed.
    pytest.param(100, "doze", marks=pytest.mark.manual)])
def test_many_attaches_with_recorders_killed_at_random(machine, rounds, last):
    """A third end by themselves. In a third the standby is killed too, so that nobody cleans up."""
    if machine.guest:
        rounds = min(rounds, 30)
    outcomes = machine.shell(f"""
        start {machine.compile("steady.c", "-Wl,-z,now")} {BUSY} {last}
        renice -n ${{NICENESS:-5}} $(ls /proc/$pid/task) >/dev/null 2>&1 || true
        before=$(digest $pid)
        record() {{
            # Keeping a trace's symbols takes far longer than attaching, so most traces have none.
            case $((round % 30)):$((round % 3)) in
            [01]:*) options=--discard ;;
            *:1) options=--exclude=lttng* ;;
            *) options=--save-on-event=no:such ;;
            esac
            exec sillage record --pid $pid -o t$round --duration=20ms --buffer-size=64k \
                --functions --malloc --locks "$options" 3>&- 4<&-
        }}
        for round in $(seq 0 {rounds}); do
            if [ $((round % 3)) = 0 ]; then
                began=$(date +%s%N)
                record 2>&1 | {{ head -c1 >log; date +%s%N >attached; cat >>log; }}
                # Kills are spread over the attach, the recording and the detach.
                took=$((($(cat attached) - began) * 3 / 2000 + 20000))
                [ "$(digest $pid)" = "$before" ] || fail "round $round left changes"
                grep "^Recorded\\|^Nothing happened" log || fail "round $round: $(cat log)"
            else
                record 2>/dev/null &
                sleep $(shuf -n1 -i 0-$took)e-6
                standby=$(cat /proc/$!/task/*/children 2>/dev/null || true)
                [ $((round % 3)) = 1 ] || standby=
                kill -9 $standby $! 2>/dev/null || true
                wait $! 2>/dev/null || echo killed
            fi
            rm -rf t$((round - 2)) 2>/dev/null || true
        done
        stop""", timeout=3000)
    print(outcomes.count("killed"), "of", rounds, "recorders were killed")
    assert outcomes.count("killed") >= rounds // 12
    assert re.search(r"Recorded [1-9]", outcomes)


def test_the_standby_of_a_killed_recorder_undoes_its_changes(machine):
    machine.shell(f"""
        start {machine.compile("chores.c", "-Wl,-z,now")}
        before=$(digest $pid)
        attach t --functions --malloc
        tell 10
        [ "$(digest $pid)" != "$before" ]
        kill -9 $recorder
        await test -e t/.killed
        [ "$(digest $pid)" = "$before" ]
        finish""")
    assert machine.box.sillage("view", machine.path / "t").stdout.count("size = 100") == 10


@pytest.mark.unsanitized
def test_a_thread_inside_the_allocator_is_never_borrowed(machine):
    """It is in read(), which is safe anywhere but in a handler that has interrupted malloc()."""
    heap = machine.compile("own_heap.c", "-shared", "-fPIC", "-fno-builtin", "-w")
    machine.shell(f"""
        start env HOLD=1 LD_PRELOAD={heap} {machine.compile("chores.c")}
        echo 1 >&3
        expect inside
        refused --locks | grep -q 'No thread of chores .* an allocator'
        if grep -q libsillage /proc/$pid/maps; then fail "it loaded the library"; fi
        echo >&3
        expect done
        attach t --locks
        detach
        finish""")


@pytest.mark.unsanitized
def test_a_first_call_inside_the_allocator_allocates_nothing(machine):
    machine.shell(f"""
        start {machine.compile("../preload/many_keys.c", "-fno-builtin", "-DWAITS")}
        attach t --function=carve
        tell go
        detach
        finish""")
    assert Report(machine.box, machine.path / "t")["functions"]["carve"]["calls"] == 200


def test_a_thread_inside_the_loader_is_never_borrowed(machine):
    plugin = machine.compile("slow_plugin.c", "-shared", "-fPIC")
    machine.shell(f"""
        mkdir lib
        cp {plugin} lib/libresolv.so.2
        start env LD_LIBRARY_PATH=lib:$LD_LIBRARY_PATH {machine.compile("chores.c")}
        echo load >&3
        expect inside
        refused --locks | grep -q 'one of them is loading another'
        if grep -q libsillage /proc/$pid/maps; then fail "it loaded the library"; fi
        echo >&3
        expect done
        attach t --locks
        detach
        finish""")
