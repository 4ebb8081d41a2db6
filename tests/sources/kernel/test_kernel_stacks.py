"""The context callstack-user on the kernel's events, of a program with no frame pointers."""
import re

from harness import SANITIZED
from harness.stacks import functions, stacks_in


def program(machine):
    return (machine.guest or machine.box).compile("kernel_stacks.c")


def true_paths(count):
    steps = [["in_step", "in_odd" if number % 2 else "in_even", "in_steps"]
             for number in range(count)]
    of_main = [[*step, "main"] for step in steps]
    return [*of_main, *steps, *of_main]


def paths(machine, trace, pattern):
    return [functions(frames) for event, frames in stacks_in(machine.box, machine.path / trace)
            if re.search(pattern, event.text)]


def test_each_event_of_a_session_has_its_own_stack(machine):
    machine.shell(f"""
        session s
        sillage enable-event -k --syscall lseek --filter 'fd == 999'
        sillage enable-event -k --syscall openat
        sillage enable-event -k sched_process_fork
        sillage add-context -k -t procname -t callstack-user
        sillage start
        {program(machine)} 20
        sillage destroy
    """)
    assert machine.trace("s").lost == 0
    assert paths(machine, "s", "syscall_entry_lseek") == true_paths(20)
    opening = paths(machine, "s", 'syscall_e.*_openat.*"kernel_stacks')[-2:]
    assert opening == [["in_open", "main"]] * 2
    # A sanitizer makes a thread of its own as the program ends.
    forks = paths(machine, "s", 'sched_process_fork.*procname = "kernel_stacks')
    assert forks[:2] == [["main"]] * 2 and len(forks) == 2 + (SANITIZED and not machine.guest)


def test_record_gives_every_system_call_its_stack(here):
    here.shell(f"sillage record --kernel --context callstack-user -o t -- {program(here)} 10")
    assert paths(here, "t", "syscall_entry_lseek.*fd = 999") == true_paths(10)
    assert paths(here, "t", "syscall_exit_lseek.*ret = -9") == true_paths(10)


def test_a_stack_that_found_no_room_is_missing_and_never_another(here):
    """Nothing reads the samples while the program runs, and they fit only by the thousand. It
    fills one CPU's room, then another's, and comes back to where its last sample is the other's."""
    here.shell(f"""
        sillage record --kernel --context callstack-user -o t -- sh -c '
            kill -STOP $PPID
            until grep -q "^State:.T" /proc/$PPID/status; do sleep 0.05; done
            {program(here)} 3000 1250; kill -CONT $PPID'""")
    found = stacks_in(here.box, here.path / "t", "--event=syscall_entry_lseek",
                      "--filter=fd == 999")
    assert len(found) == 9000 and any(frames == ["..."] for _, frames in found)
    assert all(frames == ["..."] or functions(frames) == truth[:len(functions(frames))]
               for (_, frames), truth in zip(found, true_paths(3000)))
    everything = stacks_in(here.box, here.path / "t", "--event=syscall_*")
    steps = [index for index, (event, _) in enumerate(everything) if "fd = 999" in event.text]
    assert all(frames == ["..."] for _, frames in everything[steps[2499]:steps[2999]])


def test_probes_have_stacks_in_a_trace_of_the_whole_system(guest):
    work = program(guest)
    guest.shell(f"""
        sillage create s -o s
        sillage enable-event -k seek --probe {guest.lseek_function} \
            --filter '$ctx.procname == "kernel_st*"'
        sillage enable-event -k step --userspace-probe {work}:in_step
        sillage add-context -k -t callstack-user
        sillage start
        {work} 6
        sillage destroy
    """)
    assert paths(guest, "s", " seek: ") == true_paths(6)
    assert paths(guest, "s", " step: ") == true_paths(6)


def test_under_a_new_daemon_no_stack_is_another_events(here):
    """Its twins come after the events, so it can't tell which sample is whose if they are near."""
    here.shell(f"""
        session s
        sillage enable-event -k --syscall lseek --filter 'fd == 999'
        sillage add-context -k -t callstack-user
        sillage start
        kill -KILL $(cat $LTTNG_HOME/.sillage/daemon.pid)
        sillage list s
        {program(here)} 20
        sillage destroy
    """)
    found = paths(here, "s", "syscall_entry_lseek")
    assert len(found) == 60
    assert all(path in ([], truth) for path, truth in zip(found, true_paths(20)))
