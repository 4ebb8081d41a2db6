"""Debian's own programs do real work under `record --functions`."""
import re
import shutil
import socket
import urllib.request

import pytest

from harness import ROOT, wait_until

pytestmark = pytest.mark.unsanitized

PYTHON = """
import ctypes, json, re, subprocess, threading, zlib
text = json.dumps({str(n): [n, n / 7] for n in range(2000)})
sums = []
threads = [threading.Thread(target=lambda: sums.append(zlib.crc32(text.encode()))) for _ in "abc"]
[thread.start() for thread in threads], [thread.join() for thread in threads]
pointer = ctypes.POINTER(ctypes.c_int)
order = ctypes.CFUNCTYPE(ctypes.c_int, pointer, pointer)(lambda a, b: a[0] - b[0])
numbers = (ctypes.c_int * 3)(3, 1, 2)
ctypes.CDLL(None).qsort(numbers, 3, 4, order)
print(sums, len(re.findall(r"\\d+\\.\\d", text)), [*numbers])
print(subprocess.check_output(["echo", "a"]))
"""
PERL = r"""
use POSIX; my %seen; $seen{$_ * 7919 % 1009}++ for 1..20000;
my $died = grep { !eval { die "no\n" if $_ % 3; 1 } } 1..300;
print join(",", (sort { $a <=> $b } keys %seen)[0..9]), " $died ", floor(2.5), `echo a`;
"""
BASH = """
fib() { (($1 < 2)) && echo $1 || echo $(($(fib $(($1 - 1))) + $(fib $(($1 - 2))))); }
trap 'echo trapped' USR1; kill -USR1 $$; fib 6; printf '%s\\n' {a..e}{1..3} | sort -r | head -3
"""
GIT = """
export GIT_AUTHOR_DATE='2020-01-01 00:00Z' GIT_COMMITTER_DATE='2020-01-01 00:00Z'
rm -rf repository; git init -q repository; cd repository; cp /usr/include/e*.h .
git add .; git -c user.name=A -c user.email=a@example.org commit -qm First
git gc -q; git log --stat; git grep -c error; git fsck
"""
SQL = """
create table t(n integer primary key, word text);
with recursive c(n) as (select 1 union all select n + 1 from c where n < 3000)
insert into t select n, printf('%x', n * 7919 % 1009) from c;
create index i on t(word); select count(distinct word), sum(n), max(word) from t;
"""
# Each error in a command is an exception.
GDB = ["-ex", "print nothing", "-ex", "ptype struct wide", "-ex", "break many", "-ex", "run",
       "-ex", "print j", "-ex", "python print(6 * 7)", "-ex", "kill", "-ex", "info line main"]


def share_patched(summary):
    counts = re.search(r"Patched ([\d,]+) of ([\d,]+) functions", summary)
    assert counts, summary
    patched, chosen = (int(count.replace(",", "")) for count in counts.groups())
    print(counts[0])
    return patched / chosen


def compare_runs(here, *command, options=()):
    untraced = here.run(*command).stdout
    result = here.record(*command, options=options)
    assert untraced and re.sub(r"process \d+", "", result.stdout) == re.sub(
        r"process \d+", "", untraced)
    return result.stderr


@pytest.mark.parametrize("command, function", [
    (["python3", "-c", PYTHON], "PyDict_SetItem"), (["perl", "-e", PERL], "Perl_pp_sort"),
    (["bash", "-c", BASH], "execute_command"), (["sh", "-ec", GIT], "deflate")],
    ids=["python3", "perl", "bash", "git"])
def test_results_are_unchanged(here, command, function):
    options = ["--function", "python3:*"] if command[0] == "python3" else []
    assert share_patched(compare_runs(here, *command, options=options)) >= 0.9
    assert here.calls(has_halves=True)[function] > 0


def test_a_script_of_the_tools_that_each_processor_has(processor):
    script = ("seq 2000 | sed 's/1/x/g' | grep -v 7 | sort -r > lines; "
              "tar -c --mtime=@0 lines | sha1sum")
    assert share_patched(compare_runs(processor, "sh", "-c", script)) >= 0.9
    assert processor.calls(has_halves=True)["execve"] == 6


def test_sqlite3_with_its_library(here):
    summary = compare_runs(here, "sqlite3", ":memory:", SQL,
                           options=["--function", "*", "--function", "libsqlite3*:*"])
    assert share_patched(summary) >= 0.9 and "libsqlite3" in summary
    assert here.calls(has_halves=True)["sqlite3_open_v2"] == 1


def test_gdb(here):
    program = here.build("calls.c", "-O0")
    assert share_patched(compare_runs(here, "gdb", "-nx", "-batch", *GDB, program)) >= 0.9


def test_gdb_walks_and_leaves_patched_calls(here):
    # The second breakpoint is set after the patching, just past the shortest of prologues.
    commands = ["break getppid", "run", "delete", "break inner", "continue", "backtrace", "delete",
                "frame function outer", "finish", "continue"]
    output = here.record("gdb", "-nx", "-batch", "-ex", "set breakpoint pending on",
                         *(word for line in commands for word in ("-ex", line)),
                         here.build("calls.c", "-O0"), options=["--function", "calls:*"]).stdout
    frames = re.findall(r"^#\d+ +(?:\S+ in )?(\S+)", output, re.M)
    assert [name for name in frames if name != "patch_return_points"][:3] == [
        "inner", "outer", "main"]
    assert "Value returned" in output and "exited normally" in output
    assert here.calls(has_halves=True)["outer"] == 3


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_recording(box, *command, port):
    recorder = box.start("sillage", "record", "-o", "trace", "--functions", "--", *command)
    wait_until(lambda: accepts(port))
    return recorder


@pytest.mark.manual
def test_nginx(here):
    box = here.box
    (box.path / "page").write_text(page := "A line of the page.\n" * 5000)
    temporary = "".join(f"{kind}_temp_path {box.path}/temporary;"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (box.path / "nginx.conf").write_text(f"""
        daemon off; worker_processes 2; pid {box.path}/pid; events {{}}
        http {{ access_log off; {temporary}
                server {{ listen 127.0.0.1:8080; root {box.path};
                          location /via/ {{ proxy_pass http://127.0.0.1:8080/; }} }} }}""")
    recorder = start_recording(box, "nginx", "-e", "stderr", "-c", box.path / "nginx.conf",
                               port=8080)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(200):
        assert opener.open("http://127.0.0.1:8080/via/page").read().decode() == page
    recorder.terminate()
    summary = recorder.communicate()[1]
    assert recorder.returncode == 0 and share_patched(summary) >= 0.9
    assert here.calls(has_halves=True)["ngx_http_process_request"] == 400


@pytest.mark.manual
def test_redis(here):
    box = here.box
    recorder = start_recording(box, "redis-server", "--bind", "127.0.0.1", "--logfile", "log",
                               port=6379)
    script = "".join(f"incrby sum {number}\n" for number in range(1000))
    script += "eval \"return tostring(pcall(error))\" 0\nbgsave\nget sum\n"
    lines = box.run("redis-cli", input=script).stdout.splitlines()
    assert lines[-3:] == ["false", "Background saving started", "499500"]
    wait_until((box.path / "dump.rdb").exists)
    box.run("redis-cli", "shutdown")
    summary = recorder.communicate()[1]
    assert recorder.returncode == 0 and share_patched(summary) >= 0.9
    assert here.calls(has_halves=True)["incrbyCommand"] == 1000


GO = """package main
import ("fmt"; "os/user"; "runtime")
func depth(n int) int { if n == 0 { runtime.GC(); return 0 }; return depth(n - 1) + 1 }
func main() { me, _ := user.LookupId("0"); fmt.Println(depth(100000), me.Username) }
"""
JAVA = """class Work { public static void main(String[] words) {
    var text = new StringBuilder();
    for (int n = 0; n < 2000000; n++) text.append(n % 7);
    System.gc(); System.out.println(text.toString().hashCode()); } }
"""
NODE = "console.log(Array.from({length: 1e6}, (_, n) => ({n})).filter(item => item.n % 7).length)"
RUST = """#[inline(never)] fn check(n: u32) -> u32 { if n % 3 == 0 { panic!("no") } n }
fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let sum: u32 = (0..30).filter_map(|n| std::panic::catch_unwind(|| check(n)).ok()).sum();
    println!("{}", std::thread::spawn(move || sum).join().unwrap());
}
"""


@pytest.mark.manual
@pytest.mark.parametrize("runtime", ["Go", "V8", "Java"])
def test_runtimes_are_unharmed(here, runtime):
    box = here.box
    (box.path / "work.go").write_text(GO)
    (box.path / "Work.java").write_text(JAVA)
    if runtime == "Go":
        box.run("go", "build", "work.go", peer=True)
    command = {"Go": ["./work"], "V8": ["node", "-e", NODE], "Java": ["java", "Work.java"]}[runtime]
    result = box.sillage("record", "--functions", "--function", "*:*", "--", *command)
    assert result.stdout == box.run(*command).stdout
    assert f"since {runtime} can't be patched safely" in result.stderr


@pytest.mark.manual
def test_rust(here):
    (here.box.path / "work.rs").write_text(RUST)
    rustc = shutil.which("rustc")
    here.box.run(rustc, "-O", "work.rs", env={"HOME": str(ROOT.home())}, peer=True)
    assert share_patched(compare_runs(here, "./work")) >= 0.9
    assert here.calls(has_halves=True)["work::check"] == 30


# The guest has no network, so each server has a socket in its own /run.
REDIS = """
redis-server --port 0 --unixsocket /run/redis --dir /run --logfile /run/redis.log &
until [ -S /run/redis ]; do sleep 1; done
{ seq -f 'incrby total %g' 100; echo 'eval "return tostring(pcall(error))" 0'; echo save
  echo flushall; echo shutdown nosave; } | redis-cli -s /run/redis | tail -n 4
wait $!
"""
NGINX = r"""
cat >/run/nginx.conf <<END
daemon off; user root; pid /run/nginx.pid; events {}
http { access_log off;
       $(printf '%s_temp_path /run/nginx.temporary;' client_body proxy fastcgi uwsgi scgi)
       server { listen unix:/run/nginx; root /usr/include;
                location /via/ { proxy_pass http://unix:/run/nginx:/; } } }
END
nginx -e stderr -c /run/nginx.conf &
until [ -S /run/nginx ]; do sleep 1; done
perl -MIO::Socket::UNIX -e 'for (1..5) { my $server = IO::Socket::UNIX->new("/run/nginx");
    print $server "GET /via/elf.h\r\n"; print length(join "", <$server>), " " }'
kill -QUIT $!; wait $!
"""


@pytest.mark.manual
@pytest.mark.guest
@pytest.mark.cross
@pytest.mark.xdist_group("programs-arm64")
@pytest.mark.parametrize("module, command, function", [
    ("redis", ["sh", "-ec", REDIS], "incrbyCommand"),
    ("nginx", ["sh", "-ec", NGINX], "ngx_http_process_request"),
    ("python3", ["python3", "-c", PYTHON], "PyDict_SetItem"),
    ("gdb", ["gdb", "-nx", "-batch", *GDB], "ptrace"),
    ("libsqlite3", ["sqlite3", ":memory:", SQL], "sqlite3_open_v2"),
    ("perl", ["perl", "-e", PERL], "Perl_pp_sort"),
    ("bash", ["bash", "-c", BASH], "execute_command"),
    ("git", ["sh", "-ec", GIT], "deflate")],
    ids="redis nginx python3 gdb sqlite3 perl bash git".split())
def test_programs_on_arm64(there, module, command, function):
    if module == "gdb":
        command = [*command, there.build("calls.c", "-O0")]
    options = ["--function", f"{module}:*"] if module in ("python3", "libsqlite3") else []
    summary = compare_runs(there, *command, options=options)
    assert share_patched(summary) >= 0.9
    assert there.calls(has_halves=True)[function] > 0
