"""The report on what the kernel really recorded."""
from harness.reporting import Report


def test_a_span_that_waited_is_explained(here):
    here.shell(f"sillage record --kernel --output t -- {here.box.compile('report/waits.c')}")
    report = Report(here.box, here.path / "t")
    assert report.columns("syscalls", "calls", "errors")["unlinkat"] == (3, 3)

    waits = {row["reason"]: row["total"] for row in report.data["waits"]}
    assert waits["blocked in read"] > 0
    assert sum(waits.values()) <= report["spans"]["app:receive"]["total"]

    tid = here.trace("t").named("app:receive_begin")[0]["vtid"]
    thread = report["threads"][f"waits {tid}"]
    assert thread["blocked"] >= waits["blocked in read"] and thread["running"] > 0
    assert report["wakeups"][f"waits {tid}"]["count"] >= 1
    assert all(name.startswith("waits ") for name in report["threads"])
