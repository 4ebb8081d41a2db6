"""The page, as the file of `report --html` and from `sillage ui`, worked in Chromium."""
import json
import shutil
import socket

import pytest
from selenium.webdriver.common.keys import Keys

from harness import Sandbox, wait_until
from harness.browser import IS_SETTLED, Browser
from harness.reporting import Script
from harness.ui import Ui

pytestmark = [pytest.mark.unsanitized, pytest.mark.xdist_group("browser")]

MARKUP = "</script><img src=x onerror=document.title='ran'><!--<script>"
both_ways = pytest.mark.parametrize("opener", [Browser.open_file, Browser.open_ui],
                                    ids=["file", "ui"])


@pytest.fixture(scope="module")
def shared_browser(program_cache):
    """Starting one costs more than most of these tests, so they also share its sandbox."""
    with Sandbox(program_cache) as sandbox:
        opened = Browser(sandbox)
        yield opened
        opened.driver.quit()


@pytest.fixture
def box(shared_browser):
    yield shared_browser.box
    for trace in "trace", "empty":
        shutil.rmtree(shared_browser.box.path / trace, ignore_errors=True)


@pytest.fixture
def browser(shared_browser):
    shared_browser.resize(1100, 760)
    shared_browser.use_scheme("light")
    yield shared_browser
    assert not shared_browser.complaints()


def small_trace(folder):
    user = Script().begin(0, "app:load", size=7).enter(1000, 0xa).enter(2000, 0xb).leave(3000)
    user.at(3500, MARKUP, text=MARKUP + "\udcff", large=(1 << 62) + 1)
    user.at(4000, "app:level", uri="sillage:counter", value=2.5).enter(5000, 0xb).leave(5500)
    user.leave(9000).end(10000, "app:load", status=200).lose(3).at(11000, "app:last")
    user.write(folder / "ust")
    kernel = Script("kernel")
    switch = dict(prev_comm="app", prev_tid=1, prev_state=1, next_comm="idle", next_tid=0)
    back = dict(prev_comm="idle", prev_tid=0, prev_state=0, next_comm="app", next_tid=1)
    kernel.at(0, "sched_switch", **back).at(5600, "syscall_entry_read", fd=3)
    kernel.at(6000, "sched_switch", **switch).at(8000, "sched_switch", **back)
    kernel.at(8100, "syscall_exit_read", ret=1).write(folder / "kernel")
    return folder


@both_ways
def test_everything_leads_somewhere(box, browser, opener):
    opener(browser, small_trace(box.path / "trace"))
    assert browser.text("#caveats li").startswith("LOST: 3 events")
    assert browser.colours_drawn() > 20
    red, green, *_ = browser.colour_at(int(browser.run("return page.timeline.xOf(10500)")), 30)
    assert red > 2 * green

    assert browser.tooltip_at("CPU 0", 3000) == ["app 1", "6.00 µs from 0.000000000 s"]
    assert browser.tooltip_at("app:level", 7000) == ["app:level", "2.5 at 0.000004000 s"]
    assert browser.tooltip_at("events", 3500)[0] == MARKUP
    browser.point_at("spans", 500).click().perform()
    browser.await_text("#details", "app:load", "Duration 10.00 µs", "size 7", "status 200",
                       "8.00 µs running", "2.00 µs blocked in read")
    browser.click("#details button", "read")
    browser.await_text("#details", "blocked in read Duration 2.00 µs",
                       "INSIDE 2.50 µs read 8.00 µs 0xa 10.00 µs app:load")
    browser.point_at("system calls", 7000).click().perform()
    browser.await_text("#details", "fd 3", "ret 1")

    # A table's row, and then a histogram's bar.
    browser.click("#table-choice button", "Functions")
    assert browser.texts("#table td:nth-child(7)") == ["0xa", "0xb"]
    browser.click("#table th button", "Calls")
    assert browser.texts("#table td:nth-child(7)") == ["0xb", "0xa"]
    browser.click("#table tbody tr")
    assert browser.text("#timeline-range") == "1.50 µs from 1.75 µs"
    browser.click("#tabs button", "Latencies")
    browser.type("#latencies-search", "0xB")
    assert browser.texts("#histograms figcaption") == ["0xb"]
    browser.click("#histograms .bars [data-leads]")
    assert browser.text("#timeline-range") == "750 ns from 4.88 µs"

    # The address holds all of that.
    for step in browser.driver.refresh, browser.driver.back, browser.driver.forward:
        step()
        browser.await_text("#details", "1.00 µs Began" if step == browser.driver.back
                           else "500 ns Began 0.000005000 s")
    assert browser.text("#timeline-range") == "750 ns from 4.88 µs"
    assert browser.texts("#histograms figcaption") == ["0xb"]
    browser.point_at("spans", 5200).click_and_hold().move_by_offset(200, 0).release().perform()
    assert browser.text("#timeline-range").startswith("750 ns from 4.7")

    browser.click("#zoom-reset")
    browser.click("#tabs button", "Flame graph")
    assert browser.texts(".flame-box") == ["all", "0xa", "0xb"]
    whole = browser.find(".flame-box").size["width"]
    assert browser.find(".flame-box", "0xb").size["width"] == pytest.approx(whole * 3 / 16, abs=1)
    browser.point_at(None, 2500).click_and_hold().perform()
    browser.point_at(None, 4500).release().perform()
    wait_until(lambda: abs(browser.run("return document.querySelector('.flame-box:last-child')"
                                       ".offsetWidth") - whole / 4) < 9)
    browser.click(".flame-box", "0xb")
    assert browser.find(".flame-box", "0xb").size["width"] == whole
    browser.await_text("#details", "ALL 2 OF THIS NAME")
    browser.click("#stretch")

    browser.type("#search", "onerror large")
    browser.await_text("#log-note", "1 event found")
    assert browser.texts("#log-rows td") == [
        "0.000003500", "app 1", MARKUP, f'text = "{MARKUP}\ufffd", large = {(1 << 62) + 1}']
    browser.click("#log-rows tr")
    browser.await_text("#timeline-range", "220 ns from 3.39 µs")
    browser.await_text("#details", f"large {(1 << 62) + 1}")
    assert browser.driver.title == "trace - Sillage" and not browser.texts("img")

    opener(browser, Script().write(box.path / "empty"))
    assert browser.text("#summary") == "0 events in 0 ns, none lost"


FILTERS = ["id == 7", "id >= 18 || id < 1", "id & 3 == 3 && !(id > 9)", 'path == "/a*" && id < 5',
           'path != "/b" && id << 1 > 0x20', "share > 0.75", "$ctx.vtid == 2 && id > 15",
           "-id == ~3", "missing == 1 || id == 2", "large == -1 && id == 010"]


@both_ways
def test_search_takes_filters_as_view_does(box, browser, opener):
    script = Script()
    for number in range(20):
        script.at(number, "app:get", 1 + number % 2, id=number, path=["/a1", "/b"][number % 2],
                  share=number / 20, large=-1)
    opener(browser, script.at(30, "app:put", id=7).write(box.path / "trace"))
    searches = [(text, [f"--filter={text}"]) for text in FILTERS]
    for text, options in [*searches, ("PUT id == 7", ["--event=app:put"])]:
        lines = box.sillage("export", "-fjsonl", *options, "trace").stdout.splitlines()
        times = [f"0.{json.loads(line)['time']:09}" for line in lines]
        browser.run("location.hash = new URLSearchParams({ tab: 'log', search: arguments[0] })",
                    text)
        wait_until(lambda: browser.texts("#log-rows td:first-child") == times)
    browser.type("#search", "id == ==")
    browser.await_text("#log-note", "filter")


@both_ways
def test_a_program_with_labels_flows_locks_and_stacks(box, browser, opener):
    program = box.compile("report/hand_over.c", flags=["-finstrument-functions"])
    box.sillage("record", "--functions", "--locks", "-o", "trace", program)
    opener(browser, "trace")
    browser.click("#table tbody tr", "app:work")
    browser.await_text("#details", "colour GREEN (1) urgent true", "FLOW OF APP:JOB", "begins in",
                       "is worked on in", "work")
    assert browser.run("return page.timeline.flows.map((chain) => chain.length)") == [3]
    browser.click("#details button", "begins in")
    browser.await_text("#details h2", "app:job")
    browser.click("#table-choice button", "Functions")
    browser.click("#table tbody tr", "work")
    browser.await_text("#details p", "hand_over.c:")
    browser.click("#table-choice button", "Contended locks")
    browser.click("#table tbody tr", "door")
    browser.await_text("#details", "for door", "STACK")
    if opener == Browser.open_file:
        assert not browser.run("return document.querySelector('[data-tab=sql]').offsetParent")
        return

    browser.click("#tabs button", "SQL")
    browser.type("#sql-text", "SELECT nme FROM calls" + Keys.CONTROL + Keys.ENTER)
    browser.await_text("#sql-error", "nme", "name")
    browser.type("#sql-text", "SELECT * FROM calls WHERE name = 'app:work'")
    browser.click("#sql-run")
    browser.click("#sql-rows tbody tr")
    browser.await_text("#details h2", "app:work")
    browser.click("#details button", "Explain")
    browser.await_text("#explanation", "app:work", "door")


def test_keys_tab_and_a_narrow_dark_screen(box, browser):
    browser.open_file(small_trace(box.path / "trace"))
    browser.press("w", "w", "d")
    assert browser.text("#timeline-range") == "4.89 µs from 3.79 µs"
    browser.press("0", Keys.ENTER)
    browser.await_text("#details h2", "app:load")
    browser.press(Keys.DOWN, Keys.DOWN)
    browser.await_text("#details h2", "0xa")
    browser.press(Keys.DOWN, Keys.RIGHT)
    browser.await_text("#details", "0xb Duration 500 ns")
    browser.press("f", "m")
    assert browser.text("#timeline-range") == "750 ns from 4.88 µs"
    assert browser.text("#stretch").startswith("Only 500 ns from 5.00 µs")
    browser.press(Keys.ESCAPE, Keys.ESCAPE, "?")
    browser.await_text("#keys[open]", "Zoom in", "Search the events")
    browser.press(Keys.ESCAPE)

    # Of a table's rows, a histogram's bars or a flame graph's boxes, Tab reaches one.
    for tab in "1234":
        browser.press(tab)
        unreached = browser.run("""
            window.unreached = new Set([...document.querySelectorAll(
                "button, input, [tabindex]:not([data-leads]), [data-leads]")]
                .filter((e) => e.offsetParent)
                .map((e) => ("leads" in e.dataset ? e.parentNode : e)));
            addEventListener("focusin", ({ target }) =>
                [target, target.parentNode].forEach((e) => unreached.delete(e)));
            return unreached.size""")
        assert unreached > 10
        browser.driver.switch_to.active_element.send_keys(Keys.TAB * (unreached + 12))
        assert browser.run("return [...unreached].map((e) => e.outerHTML)") == []
        browser.run("document.activeElement.blur()")

    assert min(browser.colour_at(20, 20)) > 200
    browser.resize(400, 800)
    browser.use_scheme("dark")
    wait_until(lambda: max(browser.colour_at(20, 20)) < 60)
    for tab in "1234":
        browser.press(tab)
        assert browser.run("return document.documentElement.scrollWidth") <= 400
    browser.point_at("system calls", 5650).perform()
    browser.press("0")
    browser.run("scrollTo(0, 0)")
    browser.point_at("spans", 5000).click().perform()
    browser.await_text("#details h2", "app:load")


@both_ways
def test_a_thousand_threads(box, browser, opener):
    script = Script()
    for turn in range(10_000):
        thread = 1 + turn % 1000
        script.begin(100 * turn, "app:serve", thread, id=turn).enter(100 * turn + 5, 0xa, thread)
        script.leave(100 * turn + 9, thread)
        script.end(100 * turn + (90 if turn == 7776 else 20), "app:serve", thread)
    opener(browser, script.write(box.path / "trace"))
    assert browser.run("return page.timeline.layout.lines.length") == 1000
    assert browser.colours_drawn() > 10 and len(browser.texts("body *")) < 1000

    browser.click("#details button", "app:serve, usually 20 ns")
    browser.await_text("#details", "Thread thread 777", "id 7776")
    assert browser.tooltip_at("spans", 777_650) == ["app:serve", "90 ns from 0.000777600 s"]
    browser.type("#thread-filter", "thread 99")
    wait_until(lambda: browser.run("return page.timeline.layout.lines.length") == 19)


@pytest.mark.parametrize("millions", [3, pytest.param(30, marks=pytest.mark.manual)])
def test_millions_of_events(box, browser, millions):
    trace = (Script().enter(0, 0).leave(0).at(0, "app:level", uri="sillage:counter", value=0)
             .at(0, "app:rare", number=0).write(box.path / "trace"))
    with open(trace / "channel_0", "wb") as stream:
        box.run(box.compile("report/busy.c", libraries=[]), millions * 10 ** 6, stdout=stream)
    limit = ["prlimit", f"--data={200 << 20}", "sillage"]
    box.run(*limit, "report", "--html=page.html", trace)
    index = box.path / box.run(*limit, "ui", "--index-only", trace).stdout.strip()
    assert (box.path / "page.html").stat().st_size < 10_000_000
    assert index.stat().st_size < (trace / "channel_0").stat().st_size / 10
    peak = json.loads(box.sillage("export", "-fjsonl", "--event=app:level", "--filter=value > 100",
                                  trace).stdout)["time"]

    for address in (box.path / "page.html").as_uri(), Ui(box, trace).address:
        browser.visit(address)
        peak_time = peak - int(browser.run("return page.timeline.overview.start"))
        assert browser.text("#summary").startswith(f"{millions},000,000 events")
        assert browser.colours_drawn() > 20
        assert browser.tooltip_at("app:level", peak_time)[1] == f"9,999 at {peak_time / 1e9:.9f} s"
        browser.click("#tabs button", "Flame graph")
        assert "Summarised" in browser.text("#flame-note")
        assert len(browser.texts("body *")) < 20_000
        browser.type("#search", "rare")
        browser.await_text("#log-note", f"{millions} events found")
        assert browser.texts("#log-rows td:last-child") == [
            f"number = {77 + 1000003 * i}" for i in range(millions)]

        browser.click("#log-rows tr", "2000083")
        browser.run("page.timeline.zoom(1e-4)")
        browser.settle()
        counts = browser.run("""
            const { timeline, timeline: { begin, length } } = page;
            return timeline.rowsInView(0).filter((row) => !row.isPlot)
                .flatMap((row) => blocksWithin(timeline.blocksOf(row), begin, begin + length))
                .map((block) => block.count)""")
        is_file = address.startswith("file:")
        assert (max(counts) > 1) == is_file == ("Summarised" in browser.text("#timeline-note"))
        assert ("app:level (" in browser.text("#log-thinned")) == is_file


def test_thinning_keeps_no_pattern(box, browser):
    script = Script()
    for number in range(120_000):
        script.at(number, "app:tick", number=number)
    browser.open_file(script.write(box.path / "trace"))
    kept = browser.run("return page.timeline.source.log.map(({ fields }) => +fields[0].value)")
    browser.click("#tabs button", "Events")
    assert f"app:tick ({len(kept):,} of 120,000)" in browser.text("#log-thinned")
    for residue in range(8):
        assert 0.11 < sum(number % 8 == residue for number in kept) / len(kept) < 0.14


class Firefox:
    """Debian has no driver for it, so this speaks Marionette: JSON, each after its length."""

    def __init__(self, box):
        (box.path / "profile").mkdir()
        box.start("firefox-esr", "--headless", "--marionette", "--profile", "profile", peer=True)
        self.link = socket.socket()
        wait_until(lambda: self.link.connect_ex(("127.0.0.1", 2828)) == 0)
        self.replies = self.link.makefile("rb")
        self.receive()
        self.call("NewSession")

    def receive(self):
        length = b"".join(iter(lambda: self.replies.read(1), b":"))
        return json.loads(self.replies.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.link.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self.receive()
        assert not error, error
        return result.get("value")

    def run(self, script):
        return self.call("ExecuteScript", script=script, args=[])


@pytest.mark.manual
def test_in_firefox(box):
    box.sillage("report", "--html=page.html", small_trace(box.path / "trace"))
    firefox = Firefox(box)
    for address in (box.path / "page.html").as_uri(), Ui(box, "trace").address:
        firefox.call("Navigate", url=f"{address}#tab=log&search=size+%3D%3D+7")
        wait_until(lambda: firefox.run(IS_SETTLED))
        wait_until(lambda: "1 event found" in firefox.run("return document.body.innerText"))
        firefox.call("PerformActions", actions=[{"type": "key", "id": "keys", "actions": [
            {"type": motion, "value": key} for key in "nw" for motion in ("keyDown", "keyUp")]}])
        wait_until(lambda: "blocked in read" in firefox.run("return details.innerText"))
        assert firefox.run("return page.timeline.blocksOf(page.timeline.selection.row).length") == 1
        assert firefox.run("return failure.hidden")
