"""The kernel's events outlast a kill of `sillage record`, as a program's do."""
from harness.kernel import marks


def test_what_the_kernel_held_is_written_out(machine):
    machine.shell(f"""
        sillage record --kernel --output t -- sh -c '
            {machine.work} count 1000
            kill -STOP $PPID
            {machine.work} count 1000 1000
            kill -KILL $PPID' || true
        timeout 60 sh -c 'until [ -e t/.killed ]; do sleep 0.1; done'
    """)
    trace = machine.trace("t")
    assert (marks(trace), trace.lost) == (list(range(2000)), 0)
