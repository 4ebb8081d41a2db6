"""`sillage explain` on what a kernel really recorded."""
from harness.explaining import Explanation


def explain(guest, scenario):
    guest.shell(f"sillage record --kernel -o t -- {guest.guest.compile('explain/causes.c')} "
                + scenario)
    return Explanation(guest.box, guest.path / "t", "--span=app:request", "--filter=id == 7")


def test_a_slow_read_leads_to_the_process_that_wrote_and_on_to_its_timer(guest):
    assert explain(guest, "read").first("kind", "name") == [
        ("syscall", "read"), ("waker", None), ("call", "app:lookup"),
        ("syscall", "clock_nanosleep"), ("interrupt", "a timer or a device")]


def test_a_starved_cpu(guest):
    wait, rival = explain(guest, "cpu").first("text")
    assert wait.startswith("waiting for a CPU") and rival.startswith("while hog ")
