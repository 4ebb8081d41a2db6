"""The order of the probe's files, as the top of its meson.build gives it."""
import re

from harness import ROOT

PROBE = ROOT / "src/probe"


def test_each_file_includes_only_those_below_it():
    order = " ".join(re.findall(r"^#   .*:(.*)", (PROBE / "meson.build").read_text(), re.M)).split()
    sources = [*PROBE.glob("*.[ch]"), *PROBE.glob("*/*.[chS]")]
    sources = [source for source in sources if source.parent.name != "libc"]
    names = {source: source.relative_to(PROBE).parts[0].split(".")[0] for source in sources}

    assert sorted(order) == sorted(set(names.values()))
    assert not [(source.name, used) for source in sources
                for used in re.findall(r'#include "probe/(\w+)', source.read_text())
                if order.index(used) > order.index(names[source])]
