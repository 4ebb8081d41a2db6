"""The kernel's events outlast a kill of `sillage record`, as a program's do."""
from harness.kernel import TRACEFS, marks


def test_what_the_kernel_held_is_written_out(machine):
    machine.shell(f"""
        sillage record --kernel --output t -- sh -c '
            {machine.work} count 1000
            kill -STOP $PPID
            {machine.work} count 1000 1000
            kill -KILL $PPID' | cat || true
        # The pipe has closed, so the standby process has ended.
        [ -e t/.killed ]
    """)
    trace = machine.trace("t")
    assert (marks(trace), trace.lost) == (list(range(2000)), 0)


def test_a_compressed_recording(machine):
    machine.shell(f"""
        sillage record --kernel --compress --output small -- {machine.work} count 2000
        sillage decompress small --output t
        [ $(cat small/kernel/*_* | wc -c) -lt $(($(cat t/kernel/*_* | wc -c) / 2)) ]
        # The drain and the command learn the records' layouts in different ways.
        sillage compress t --output again
        diff -r small again
    """)
    trace = machine.trace("t")
    assert (marks(trace), trace.lost) == (list(range(2000)), 0)


def test_a_recording_leaves_no_instance(machine):
    """grep fails, whatever it has found, if the instance of a test beside this one goes."""
    machine.shell(f"""
        sillage record --kernel --output t -- sh -c '
            grep -slx $$ {TRACEFS}/instances/*/set_event_pid >instance || true'
        [ -s instance ]
        [ ! -e $(cat instance) ]
    """)
