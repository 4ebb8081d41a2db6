"""Checks the tree: which folder includes which, and that no type is defined twice."""
import re
import sys
from collections import defaultdict
from pathlib import Path

TOOLS = ["src/base", "src/config", "src/shared"]
IN_PROGRAMS = ["src/base", "src/shared", "src/probe"]

# Each folder, and those that it may include. Each of these comes before it.
MAY_USE: dict[str, list[str]] = {
    "src/base": [],
    "src/config": ["src/base"],
    "src/shared": ["src/base"],
    "src/probe": ["src/base", "src/shared"],
    "src/sources": [*TOOLS, "src/probe"],
    "src/ctf": ["src/base", "src/shared"],
    "src/analysis": ["src/base", "src/shared", "src/ctf"],
    "src/views": ["src/base", "src/shared", "src/ctf", "src/analysis"],
    "src/session": [*TOOLS, "src/sources", "src/ctf", "src/analysis"],
    "src/stream": [*TOOLS, "src/ctf", "src/session"],
    "src/daemon": [*TOOLS, "src/sources", "src/ctf", "src/session"],
    "compat/saved": [*TOOLS, "src/session"],
    "compat/ctl": [*TOOLS, "src/ctf", "src/session", "src/daemon"],
    "src/cli": [*TOOLS, "src/sources", "src/ctf", "src/analysis", "src/views", "src/session",
                "src/stream", "src/daemon", "compat/saved", "compat/ctl"],
    "compat/tracepoint": IN_PROGRAMS,
    "compat/preload": [*IN_PROGRAMS, "src/sources"],
    "compat/standin": [*IN_PROGRAMS, "src/sources", "compat/tracepoint"],
}

INCLUDE = re.compile(r'^#\s*include "([^"]+)"', re.M)
TYPE = re.compile(r"\b(?:struct|enum|union)\s+(?:__attribute__\(\(.*?\)\)\s+)?(\w+)\s*\{"
                  r"|^typedef [^;{]*?(\w+);", re.M)


def folder_of(path: Path) -> str:
    return "/".join(path.parts[:2])


def check_order() -> list[str]:
    order = list(MAY_USE)
    return [f"{folder} may use {used}, which does not come before it"
            for folder, allowed in MAY_USE.items() for used in allowed
            if order.index(used) >= order.index(folder)]


def check_includes(source: Path, text: str) -> list[str]:
    folder = folder_of(source)
    if folder not in MAY_USE:
        return [f"{source}: {folder} is not in {__file__}"]
    headers = [header for name in INCLUDE.findall(text)
               for header in (source.parent / name, Path("src", name), Path("compat", name))
               if header.exists()]
    used = {folder_of(header.resolve().relative_to(Path.cwd())) for header in headers}
    return [f"{source}: {folder} may not include {other}"
            for other in sorted(used - {folder, *MAY_USE[folder]})]


def main() -> None:
    faults = check_order()
    definitions = defaultdict(list)
    for top in "src", "compat", "include":
        for source in sorted(Path(top).rglob("*.[ch]")):
            text = source.read_text()
            if top != "include":
                faults += check_includes(source, text)
            for name in {tag or alias for tag, alias in TYPE.findall(text)}:
                definitions[name].append(str(source))
    faults += [f"The type {name} is defined in {' and in '.join(places)}"
               for name, places in sorted(definitions.items()) if len(places) > 1]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
