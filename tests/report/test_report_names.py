"""The names of functions, processes and threads."""
import pytest

from harness.reporting import Report

INSTRUMENT = "-finstrument-functions"


def long_names(box):
    program = box.compile("resources/long_names.cpp", flags=["-O0", INSTRUMENT], libraries=[])
    box.sillage("record", "--functions", "--malloc", "-o", "trace", "--", program)


@pytest.mark.unsanitized
def test_names_are_demangled_and_fit_the_terminal(box):
    long_names(box)
    names = [row["name"] for row in Report(box).data["functions"]]
    assert {"shop::grow", "shop::Basket<T>::add"} < set(names) and max(map(len, names)) > 1000
    for columns, width in ("80", 80), ("", 120), ("200", 200):
        text = box.sillage("report", "trace", "--tree", "--top=all",
                           env={"COLUMNS": columns}).stdout
        assert width - 10 < max(map(len, text.splitlines())) <= width
        assert "fill_the_index(" in text and "operator<(" in text and "long_names.cpp:" in text
