"""The binary interface that built programs rely on."""
import re

import pytest

from harness import PREFIX, ROOT


@pytest.mark.unsanitized
def test_the_binary_interface_is_the_recorded_one(box):
    recorded, built = ROOT / "packaging/libsillage.abi", box.path / "built.abi"
    built.write_text(dump := box.run(ROOT / "packaging/abi.sh", PREFIX).stdout)

    def compare(*options):
        return box.run("abidiff", "--suppressions", recorded.with_suffix(".abignore"), *options,
                       recorded, built, status=None)

    broken = compare("--no-added-syms")
    assert not broken.returncode, f"This would break built programs:\n{broken.stdout}"
    added = compare()
    assert not added.returncode, f"Run ./dev abi to record what is new:\n{added.stdout}"
    symbols = re.findall(r"<elf-symbol name='(sillage_\w+)'(.* version='SILLAGE_)?", dump)
    assert symbols and not [name for name, version in symbols if not version]

    # The comparison does look inside the structures that programs compile in.
    moved, count = re.subn(r"(offset-in-bits=')64('>\s*<var-decl name='token')", r"\g<1>72\2", dump)
    built.write_text(moved)
    assert count and compare().returncode & 4
    built.write_text(dump.replace("sillage_site_printf", "sillage_site_print"))
    assert compare("--no-added-syms").returncode & 8
