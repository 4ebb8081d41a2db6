"""The report's page, as a user works it in Chromium. The sandbox has no network."""
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import wait_until
from harness.reporting import Script

pytestmark = pytest.mark.unsanitized

MARKUP = "</script><img src=x onerror=document.title='ran'><!--<script>"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)", selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def point_at(self, label, time):
        """Moves the mouse to a moment of the timeline's row with that label."""
        x, y = self.driver.execute_script("""
            const row = timeline.rows.find((row) => row.label === arguments[0]);
            const corner = timeline.canvas.getBoundingClientRect();
            return [corner.left + timeline.xOf(arguments[1]), corner.top + row.top + 8];
        """, label, time)
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(int(x), int(y))
        return actions

    def tooltip_at(self, label, time):
        self.point_at(label, time).perform()
        return self.text("#tooltip").split("\n")

    def colours_drawn(self):
        return self.driver.execute_script("""
            const { width, height } = timeline.canvas;
            return new Set(new Uint32Array(
                timeline.pen.getImageData(0, 0, width, height).data.buffer)).size;""")


@pytest.fixture
def show(box):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "no-first-run", "disable-background-networking",
                 "disable-component-update", "window-size=1280,1000",
                 f"user-data-dir={box.path}/browser", *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    service = Service(shutil.which("chromedriver"), env={**box.peer_env, "TMPDIR": str(box.path)})
    driver = webdriver.Chrome(options=options, service=service)

    def open_report(trace):
        box.sillage("report", "--html=page.html", trace)
        driver.get((box.path / "page.html").as_uri())
        return Page(driver)

    yield open_report
    complaints = driver.get_log("browser")
    driver.quit()
    assert not complaints


def small_trace(folder):
    user = Script().begin(0, "app:load").enter(1000, 0xa).enter(2000, 0xb).leave(3000)
    user.at(3500, MARKUP, text=MARKUP + "\udcff", large=(1 << 62) + 1)
    user.at(4000, "app:level", uri="sillage:counter", value=2.5).enter(5000, 0xb).leave(5500)
    user.leave(9000).end(10000, "app:load").lose(3).at(11000, "app:last").write(folder / "ust")
    kernel = Script("kernel")
    switch = dict(prev_comm="app", prev_tid=1, prev_state=1, next_comm="idle", next_tid=0)
    back = dict(prev_comm="idle", prev_tid=0, prev_state=0, next_comm="app", next_tid=1)
    kernel.at(0, "sched_switch", **back).at(5600, "syscall_entry_read")
    kernel.at(6000, "sched_switch", **switch).at(8000, "sched_switch", **back)
    kernel.at(8100, "syscall_exit_read", ret=1).write(folder / "kernel")
    return folder


def test_every_part_of_the_page_works(box, show):
    page = show(small_trace(box.path / "trace"))
    assert page.text("#caveats li").startswith("LOST: 3 events")
    assert page.colours_drawn() > 20

    assert page.tooltip_at("spans", 500) == [
        "app:load", "10.00 µs from 0 ns", "running: 8.00 µs", "blocked in read: 2.00 µs"]
    assert page.tooltip_at("CPU 0", 3000)[:2] == ["app 1", "6.00 µs from 0 ns"]
    assert page.tooltip_at("app:level", 7000) == ["app:level", "2.5 at 4.00 µs"]
    assert page.tooltip_at("events", 3500)[0] == MARKUP

    page.point_at("system calls", 7000).click().perform()
    assert page.text("#timeline-range") == "3.00 µs from 5.35 µs"
    page.point_at("spans", 7000).click_and_hold().move_by_offset(200, 0).release().perform()
    assert page.text("#timeline-range").startswith("3.00 µs from 4.")
    page.find("#zoom-reset").click()
    page.find("#zoom-in").click()
    assert page.text("#timeline-range") == "5.50 µs from 2.75 µs"

    assert page.texts(".flame-box") == ["All functions", "0xa", "0xb"]
    inner = ".flame-box:last-child"
    whole = page.find(".flame-box").size["width"]
    assert page.find(inner).size["width"] == pytest.approx(whole * 1500 / 8000, abs=1)
    page.find(inner).click()
    assert page.find(inner).size["width"] == whole

    assert page.texts("#table-functions td:nth-child(7)") == ["0xa", "0xb"]
    page.find("#table-functions th:nth-child(3)").click()
    assert page.texts("#table-functions td:nth-child(7)") == ["0xb", "0xa"]

    page.find("#latencies-search").send_keys("0xB")
    assert page.texts("figcaption") == ["0xb"]

    page.find("#log-search").send_keys("onerror large")
    assert page.texts("#log-rows td") == [
        "0.000003500", "app 1", MARKUP, f'text = "{MARKUP}\\ufffd", large = {(1 << 62) + 1}']
    assert page.driver.title == "trace - Sillage report" and not page.texts("img")
    page.find("#log-rows tr").click()
    wait_until(lambda: page.text("#timeline-range") == "220 ns from 3.39 µs")

    page = show(Script().write(box.path / "empty"))
    assert page.text("#summary") == "0 events in 0 ns, none lost"


def test_ten_million_events_are_summarised(box, show):
    trace = (Script().enter(0, 0).leave(0).at(0, "app:level", uri="sillage:counter", value=0)
             .at(0, "app:rare", number=0).write(box.path / "trace"))
    with open(trace / "channel_0", "wb") as stream:
        box.run(box.compile("report/busy.c", libraries=[]), 10_000_000, stdout=stream)
    # The limit is on the heap, since the trace itself is mapped.
    box.run("prlimit", f"--data={200 << 20}", "sillage", "report", "--html=/dev/null", trace)

    page = show(trace)
    assert (box.path / "page.html").stat().st_size < 10_000_000
    assert page.text("#summary").startswith("10,000,000 events")
    for note in "timeline", "flame", "log":
        assert "Summarised" in page.text(f"#{note}-note")
    assert len(page.texts("body *")) < 20_000
    assert page.colours_drawn() > 20
    assert page.driver.execute_script("return timeline.rows[0].plot.most") == 9999
    page.find("#log-search").send_keys("rare")
    assert page.texts("#log-rows td:last-child") == [
        f"number = {77 + 1000003 * i}" for i in range(10)]
