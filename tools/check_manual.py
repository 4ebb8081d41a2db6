"""Checks that the pages, headings, files, identifiers and options that the manual names exist."""
import re
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

PAGES = [Path("README.md"), *sorted(Path("docs").glob("*.md"))]
FILES = subprocess.check_output(
    ["git", "ls-files", "--cached", "--others", "--exclude-standard"], text=True).splitlines()
TOP_FOLDERS = {name.split("/")[0] for name in FILES if "/" in name}
SOURCE_FOLDERS = {folder.name for folder in Path("src").iterdir()}

# Names that belong to other software, and that the source has no need to mention.
FOREIGN = {
    "DOTNET_EnableEventLog", "DT_RPATH", "LTTNG_UST_DEBUG",
    "LTTNG_UST_REGISTER_TIMEOUT", "XDG_DATA_DIRS", "exit_group",
    "internal_replication", "lttng_calibrate", "lttng_load_session", "lttng_register_consumer",
    "lttng_save_session", "lttng_set_consumer_url", "lttng_set_session_shm_path", "rt_sigreturn"}

EXAMPLE = re.compile(r"```.*?```", re.S)
LINK = re.compile(r"\]\(([^)#:]*)(?:#([^)]*))?\)")
SOURCE_FILE = re.compile(r"[\w/.*-]+\.(?:c|h|py|js|pml|build)")
IDENTIFIER = re.compile(r"(?<![\w*/.-])[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+(?![\w*])")
OPTION = re.compile(r"(?<![\w-])--([a-z][a-z-]+)")


def words_of(folders: set[str]) -> set[str]:
    text = "\n".join(Path(name).read_text(errors="replace") for name in FILES
                     if name.split("/")[0] in folders and Path(name).is_file())
    return {*re.findall(r"\w+", text), *re.findall(r"[a-z][a-z-]+", text)}


def anchors_of(page: Path) -> set[str]:
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", EXAMPLE.sub("", page.read_text()), re.M)}


def broken_links(page: Path, prose: str) -> list[str]:
    targets = [(page.parent / name if name else page, anchor)
               for name, anchor in LINK.findall(prose)]
    return [f"{target}#{anchor}".rstrip("#") for target, anchor in targets
            if not target.exists() or (anchor and anchor not in anchors_of(target))]


def is_in_tree(pattern: str) -> bool:
    pattern = pattern.rstrip("/")
    return any(fnmatch(name, pattern) or name.startswith(pattern + "/") for name in FILES)


def unknown_names(quoted: str, folder: str, known: set[str], examples: str) -> list[str]:
    """A path starts at the top, in src/ or tests/, or in the folder that its table's row is on."""
    first = quoted.split("/")[0]
    is_path = "/" in quoted and (first in TOP_FOLDERS or first in SOURCE_FOLDERS or folder)
    if not is_path and not SOURCE_FILE.fullmatch(quoted):
        return [name for name in IDENTIFIER.findall(quoted) + OPTION.findall(quoted)
                if name not in known and "NAME" not in name]
    places = ["", "src/", "tests/", f"src/{folder}/"]
    is_found = f" {quoted} " in examples or any(is_in_tree(place + quoted) for place in places)
    return [] if is_found else [quoted]


def main() -> None:
    source = words_of({"src", "compat", "include", "packaging", "dev"})
    anywhere = source | words_of({"tests", "examples"}) | FOREIGN
    faults = []
    for page in PAGES:
        text = page.read_text()
        prose, examples = EXAMPLE.sub("", text), "\n".join(EXAMPLE.findall(text))
        known = source if page.name in ("architecture.md", "ring.md") else anywhere
        missing = broken_links(page, prose)
        for passage in re.split(r"\n(?=[|\n])", prose):
            row = re.match(r"\| `([\w/]+)` \|", passage)
            folder = row[1] if row and Path("src", row[1]).is_dir() else ""
            for quoted in re.findall(r"`([^`]+)`", passage):
                missing += unknown_names(quoted, folder, known, examples)
        faults += [f"{page}: there is no {name}" for name in dict.fromkeys(missing)]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
