"""Draws docs/performance.svg from the ratios in docs/performance.md. Run it after editing those."""
import math
import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
ROW = re.compile(r"^\| ([^|]+) \| [^|]+ \| ([A-Za-z][\w ]*?), [^|]+ \| ([\d.]+)× \|(.*)$", re.M)
LABEL_WIDTH, DOUBLING_WIDTH, ROW_HEIGHT, TOP = 340, 58, 22, 46
TICKS = (0.5, 1, 2, 4, 8, 16, 32, 64, 128)


def place(ratio: float) -> float:
    return round(LABEL_WIDTH + DOUBLING_WIDTH * math.log2(ratio / TICKS[0]), 1)


def draw(rows: list[tuple[str, str, str, str]]) -> str:
    bottom = TOP + ROW_HEIGHT * len(rows)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{place(TICKS[-1]) + 50}" '
             f'height="{bottom + 10}" font-family="sans-serif" font-size="12">',
             '<rect width="100%" height="100%" fill="white"/>',
             f'<text x="{LABEL_WIDTH}" y="16" font-weight="bold">'
             "The peer's cost over Sillage's; orange missed its target</text>"]
    for tick in TICKS:
        parts.append(f'<path d="M{place(tick)} {TOP - 4}V{bottom}" '
                     f'stroke="{"#444" if tick == 1 else "#ddd"}"/>'
                     f'<text x="{place(tick)}" y="{TOP - 10}" text-anchor="middle">{tick}×</text>')
    for index, (title, peer, ratio, verdict) in enumerate(rows):
        top = TOP + ROW_HEIGHT * index
        left, right = sorted((place(1), place(float(ratio))))
        label = escape(f"{title.replace('`', '')} ({peer})")
        parts.append(f'<text x="{LABEL_WIDTH - 8}" y="{top + 15}" text-anchor="end">{label}</text>'
                     f'<rect x="{left}" y="{top + 4}" width="{max(right - left, 1):.1f}" '
                     f'height="14" fill="{"#d97a1e" if "missed" in verdict else "#2a6fb0"}"/>'
                     f'<text x="{right + 5}" y="{top + 15}">{ratio}×</text>')
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "performance.svg").write_text(draw(ROW.findall((DOCS / "performance.md").read_text())))
