"""Manual pages, and completion as a user gets it by pressing Tab."""
import os
import pty
import re
import select

import pytest

from harness import PREFIX, wait_until


def command_names(box):
    return re.findall(r"^  ([a-z-]+) ", box.sillage("help").stdout, re.M)


@pytest.mark.unsanitized
def test_each_command_has_a_page_with_its_options(box):
    def page(name):
        result = box.run("groff", "-man", "-Tascii", "-P-cbou", "-ww", "-rLL=200n",
                         PREFIX / f"share/man/man1/{name}.1")
        assert not result.stderr
        return result.stdout

    overview, names = page("sillage"), command_names(box)
    assert "report" in names
    for name in names:
        assert f"sillage-{name}(1)" in overview
        words, expected = page(f"sillage-{name}").split(), box.sillage("help", name).stdout.split()
        assert not {word.replace("`", "") for word in expected[1:]} - set(words)


class Shell:
    """An interactive shell on a terminal, in which Ctrl-T writes the line so far to a file."""
    STARTS = {
        "bash": (["bash", "--rcfile", ".bashrc"], ".bashrc", """
            XDG_DATA_DIRS=$SHARE; . /usr/share/bash-completion/bash_completion
            bind -x '"\\C-t": printf "%s\\n" "$READLINE_LINE" >line; READLINE_LINE='
        """),
        "zsh": (["zsh", "-d"], ".zshrc", """
            fpath=($SHARE/zsh/site-functions $fpath); autoload compinit; compinit -u -D
            keep() { print -r -- $BUFFER >line; BUFFER= }; zle -N keep; bindkey '^T' keep
        """),
    }

    def __init__(self, box, name):
        command, file, settings = self.STARTS[name]
        (box.path / file).write_text(settings)
        self.line = box.path / "line"
        self.terminal, other_end = pty.openpty()
        box.start("setsid", "-c", *command, stdin=other_end, stdout=other_end, stderr=other_end,
                  env={"SHARE": str(PREFIX / "share"), "ZDOTDIR": str(box.path), "TERM": "vt100"})
        os.close(other_end)

    def typed_line(self):
        while select.select([self.terminal], [], [], 0)[0]:
            os.read(self.terminal, 4096)
        return self.line.exists() and self.line.read_text()

    def complete(self, typed):
        self.line.unlink(missing_ok=True)
        os.write(self.terminal, f"sillage {typed}\t\x14".encode())
        return wait_until(self.typed_line).removeprefix("sillage ").strip()


@pytest.mark.parametrize("name", Shell.STARTS)
def test_completion(box, name):
    shell = Shell(box, name)
    assert shell.complete("destroy nig") == "destroy nig"
    box.sillage("create", "nightly")
    box.sillage("enable-channel", "-u", "quick")
    box.sillage("enable-event", "-u", "-c", "quick", "shop:order")
    box.sillage("create", "odd $(date)")
    box.sillage("enable-channel", "-u", "quiet")
    (box.path / "page one.html").touch()

    for typed, completed in {
        "repo": "report",
        "help enable-ev": "help enable-event",
        "report --ht": "report --html",
        "report --html=pag": r"report --html=page\ one.html",
        "report nig": "report nightly",
        "destroy nig": "destroy nightly",
        "destroy od": r"destroy odd\ \$\(date\)",
        "regenerate st": "regenerate statedump",
        "snapshot rec": "snapshot record",
        "enable-event --session=nig": "enable-event --session=nightly",
        "enable-event -us nightly -c qu": "enable-event -us nightly -c quick",
        "disable-event -u a:b,shop:or": "disable-event -u a:b,shop:order",
        "record --output=a:b -- whoam": "record --output=a:b -- whoami",
        "record sillage repo": "record sillage report",
    }.items():
        assert shell.complete(typed) == completed
    os.close(shell.terminal)
