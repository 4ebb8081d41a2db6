"""Sillage's page, as a user works it in Chromium. The sandbox has no network."""
import itertools
import os
import shutil
from typing import Any

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from .sandbox import Sandbox, Word, wait_until
from .ui import Ui

PATIENCE = 180
IS_SETTLED = """
    const { timeline, selector } = window.page || {};
    return Boolean(timeline) && !timeline.frame && !timeline.isLoading && !selector.isResolving"""
# From a copy, since Chromium warns of a canvas that is read twice.
PIXELS = """
    const { width, height } = page.timeline.canvas;
    const pen = new OffscreenCanvas(width, height).getContext("2d");
    pen.drawImage(page.timeline.canvas, 0, 0);
    const { data } = pen.getImageData(0, 0, width, height);"""


class Browser:
    def __init__(self, box: Sandbox) -> None:
        self.box = box
        self.numbers = itertools.count()
        options = webdriver.ChromeOptions()
        options.binary_location = str(shutil.which("chromium"))
        for flag in ("headless", "disable-gpu", "no-first-run", "disable-background-networking",
                     "disable-component-update", "disable-extensions", "renderer-process-limit=1",
                     f"user-data-dir={box.path}/browser",
                     *["no-sandbox"] * (os.geteuid() == 0)):
            options.add_argument(f"--{flag}")
        service = Service(str(shutil.which("chromedriver")),
                          env={**box.peer_env, "TMPDIR": str(box.path)})
        self.driver: Any = webdriver.Chrome(options=options, service=service)
        self.driver.set_script_timeout(PATIENCE)

    def complaints(self) -> list[Any]:
        """What has been written to the console since the last call."""
        return list(self.driver.get_log("browser"))

    def resize(self, width: int, height: int) -> None:
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def use_scheme(self, scheme: str) -> None:
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def visit(self, address: str) -> None:
        self.driver.get(address)
        self.settle()

    def open_file(self, *arguments: Word) -> None:
        page = self.box.path / f"page{next(self.numbers)}.html"
        self.box.sillage("report", f"--html={page}", *arguments)
        self.visit(page.as_uri())

    def open_ui(self, *arguments: Word) -> None:
        self.visit(Ui(self.box, *arguments).address)

    def run(self, script: str, *arguments: Any) -> Any:
        return self.driver.execute_script(script, *arguments)

    def settle(self) -> None:
        self.driver.execute_async_script(f"""
            const isSettled = () => {{ {IS_SETTLED} }};
            const look = () => (isSettled() ? arguments[0]() : setTimeout(look, 10));
            look();""")

    def find(self, selector: str, text: str = "") -> Any:
        """Waits for the first element that has the text."""
        return wait_until(lambda: self.run(
            "return [...document.querySelectorAll(arguments[0])]"
            ".find((e) => e.offsetParent && e.innerText.includes(arguments[1]))", selector, text))

    def click(self, selector: str, text: str = "") -> None:
        self.find(selector, text).click()
        self.settle()

    def texts(self, selector: str) -> list[str]:
        texts: list[str] = self.run(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)", selector)
        return [text.replace("\u202f", "") for text in texts]

    def text(self, selector: str) -> str:
        return self.texts(selector)[0]

    def await_text(self, selector: str, *wanted: str) -> None:
        """Runs of white space count as one space."""
        def lacking() -> list[str]:
            text = " ".join(" ".join(self.texts(selector)).split())
            return [part for part in wanted if part not in text]

        try:
            wait_until(lambda: not lacking(), timeout=PATIENCE)
        except (AssertionError, TimeoutError):
            raise AssertionError(f"{lacking()} not in {self.texts(selector)}") from None

    def press(self, *keys: str) -> None:
        for key in keys:
            ActionChains(self.driver).send_keys(key).perform()
            self.settle()

    def type(self, selector: str, text: str) -> None:
        box = self.driver.find_element(By.CSS_SELECTOR, selector)
        self.run("arguments[0].focus(); arguments[0].select()", box)
        box.send_keys(text)

    def point_at(self, label: str | None, time: float, below: int = 0) -> Any:
        """Moves the mouse to a moment of the first row with a label, or with None of the ruler."""
        self.settle()
        x, y = self.run("""
            const [label, time, below] = arguments;
            const { layout, canvas, scroller } = page.timeline;
            const first = layout.lines.findIndex((line) => line.label === label);
            const y = label === null ? 20
                : layout.lines[first + below].top + 8 - scroller.scrollTop;
            const corner = canvas.getBoundingClientRect();
            return [corner.left + page.timeline.xOf(time), corner.top + y];""", label, time, below)
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(round(x), round(y))
        return actions

    def tooltip_at(self, label: str, time: float, below: int = 0) -> list[str]:
        self.point_at(label, time, below).perform()
        return self.text("#tooltip").split("\n")

    def colour_at(self, x: int, y: int) -> list[int]:
        colour: list[int] = self.run(PIXELS + """
            const at = 4 * (arguments[1] * width + arguments[0]);
            return [...data.slice(at, at + 3)];""", x, y)
        return colour

    def colours_drawn(self) -> int:
        count: int = self.run(PIXELS + "return new Set(new Uint32Array(data.buffer)).size;")
        return count
