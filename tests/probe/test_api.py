"""<sillage.h>, the function API, the example and the manual's examples."""
import re

import pytest

from harness import PREFIX, ROOT, read_trace
from harness.payloads import under_sillage

STRICT = ["-Wpedantic", "-Wshadow", "-Wconversion", "-Wcast-qual"]
PLAIN = "TRACE_DEBUG_LINE (13)"
BEGIN, END, COUNTER = (f"{PLAIN}:sillage:{role}" for role in ("span-begin", "span-end", "counter"))
SCOPE = f"{PLAIN}:sillage:scope"
TRUE, FALSE = '( "true" : container = 1 )', '( "false" : container = 0 )'
WIDEST = ", ".join(f"{letter}{number} = {number}" for letter in "abcdefgh" for number in range(4))

FIELDS = [
    f"{PLAIN} api:empty:",
    f"{PLAIN} api:integers: {{ tiny = -128, byte = 255, least = -9223372036854775808, "
    "most = 18446744073709551615, flag = 5, delta = -3, mask = 0xBEEF, address = 0x1000 }",
    f"{PLAIN} api:others: {{ single = 1.5, twice = -0.25, wide = 3, yes = {TRUE}, no = {FALSE}, "
    r'literal = "a \"b\"", array = "word", null = "(null)" }',
    f'{PLAIN} api:sequences: {{ _text_length = 2, text = "wo", _blob_length = 3, '
    "blob = [ [0] = 0x77, [1] = 0x6F, [2] = 0x72 ], _shorts_length = 2, "
    "shorts = [ [0] = -1, [1] = 2 ], _doubles_length = 2, doubles = [ [0] = 0.5, [1] = -2 ], "
    '_failed_length = 0, failed = "", _null_length = 0, null = [ ] }',
    f'{PLAIN} api:states: {{ plain = ( "BUSY" : container = 1 ), '
    'macro = ( "EINTR" : container = 4 ), range = ( "failed" : container = 150 ) }',
    "TRACE_WARNING (4) linux:errno: { errno = 2, first = 0, second = 1 }",
    'TRACE_ERR (3) api:log: { msg = "word 2" }',
    'TRACE_DEBUG (14) sillage:printf: { msg = "plain" }',
    f'TRACE_DEBUG (14) sillage:printf: {{ msg = "{7:600}" }}',
    f"{COUNTER} api:depth: {{ value = -3 }}",
    f"{COUNTER} api:load: {{ value = 0.75 }}",
    f"{SCOPE}-begin api:recurse_begin: {{ depth = 1 }}",
    f"{SCOPE}-begin api:recurse_begin: {{ depth = 0 }}",
    f"{SCOPE}-end api:recurse_end:",
    f"{SCOPE}-end api:recurse_end:",
    f"{BEGIN} api:manual_begin:",
    f"{END} api:manual_end: {{ ok = {TRUE} }}",
    f"{PLAIN} api:widest: {{ {WIDEST} }}",
]


def without_empty_payloads(events):
    return [event.removesuffix(" { }") for event in events]


def write_program(box, body, name="program.c", preamble=""):
    source = box.path / name
    source.write_text(f"#include <sillage.h>\n{preamble}\nint main(void)\n{{\n{body}\n}}\n")
    return source


@pytest.mark.parametrize("compiler, standard", [
    ("gcc", "c11"),
    *(pytest.param(*case, marks=pytest.mark.unsanitized)
      for case in [("clang", "c11"), ("g++", "c++11"), ("clang++", "c++20")])])
def test_every_macro_records_its_values(box, compiler, standard):
    language = ["-xc++"] if "++" in compiler else []
    program = box.compile("api/fields.c", compiler=compiler,
                          flags=[*language, f"-std={standard}", *STRICT])
    assert without_empty_payloads(under_sillage(box, program)) == FIELDS


@pytest.mark.unsanitized
@pytest.mark.parametrize("compiler, standard", [("g++", "c++20"), ("clang++", "c++11")])
def test_inline_functions_templates_and_temporaries(box, compiler, standard):
    flags = [f"-std={standard}", *STRICT]
    second = box.compile("api/templates.cpp", compiler=compiler, name="second.o", libraries=[],
                         flags=[*flags, "-DSECOND", "-c", "-O0"])
    program = box.compile("api/templates.cpp", second, compiler=compiler, flags=flags)
    events = [event[event.index("cxx:") + 4:] for event in under_sillage(box, program)]
    assert without_empty_payloads(events) == [
        "constructed:", "shared: { from = 1 }", "shared: { from = 2 }",
        "show_begin:", "box: { value = 2 }", "show_end:",
        "show_begin:", "box: { value = 0.5 }", "show_end:",
        f'values: {{ object = "{"a" * 20}", temporary = "{"b" * 20}", '
        'colour = ( "Colour::green" : container = 1 ), _numbers_length = 3, '
        f"numbers = [ [0] = 1, [1] = 2, [2] = 3 ], odd = 2, same = {FALSE} }}",
        "unwound_begin:", "unwound_end:", "destroyed:"]


def test_arguments_are_evaluated_only_for_events_that_are_on(box):
    program = box.compile(write_program(box, """
        int count = 0;
        sillage_event(t, on, sillage_int(n, count += 1));
        sillage_event(t, off, sillage_int(n, count += 2));
        sillage_counter(t, counter, count += 4);
        sillage_printf("%d", count += 8);
        sillage_span(t, span, sillage_array(a, &count, count += 16));
        return count;"""))
    box.run(program, status=0)
    box.sillage("record", "-o", "trace", "-e", "t:on", "--", program, status=1)


@pytest.mark.unsanitized
@pytest.mark.parametrize("compiler", ["gcc", "clang++"])
def test_one_define_removes_tracing_and_the_library(box, compiler):
    language = ["-xc++"] if "++" in compiler else []
    program = box.compile("api/fields.c", compiler=compiler, libraries=[],
                          flags=[*language, "-DSILLAGE_DISABLE", *STRICT])
    box.run(program, peer=True)
    assert b"api:integers" not in program.read_bytes()


@pytest.mark.parametrize("name", ["program.c", "program.cpp"])
def test_events_are_known_before_they_fire(box, name):
    program = box.compile(write_program(
        box, "if (never) { fire(); } return 0;", name,
        "volatile int never;\nstatic inline void fire(void) { sillage_event(shop, order); }"))
    result = box.sillage("record", "-o", "trace", "-e", "shop:ordre", "--", program)
    assert "shop:order" in result.stderr


@pytest.mark.unsanitized
def test_a_cxx_plugin_can_be_unloaded(box):
    (box.path / "plugin.cpp").write_text("""#include <sillage.h>
        inline void fire() { sillage_event(plugin, fired, sillage_int(n, 1)); }
        extern "C" void run() { fire(); }""")
    plugin = box.compile(box.path / "plugin.cpp", flags=["-shared", "-fPIC"])
    host = box.compile(write_program(box, f"""
        for (int i = 0; i < 3; i++) {{
            void *plugin = dlopen("{plugin}", RTLD_NOW);
            ((void (*)(void))dlsym(plugin, "run"))();
            dlclose(plugin);
        }}
        return !!dlopen("{plugin}", RTLD_NOW | RTLD_NOLOAD);""", preamble="#include <dlfcn.h>"))
    assert under_sillage(box, host) == [f"{PLAIN} plugin:fired: {{ n = 1 }}"] * 3


MISTAKES = {
    'sillage_event(p, e, sillage_int(a, "text"));': "the field a must be an integer",
    "sillage_event(p, e, sillage_int(b, 1.5));": "the field b must be an integer",
    "sillage_event(p, e, sillage_int(c, point));": "the field c must be an integer",
    "sillage_event(p, e, sillage_string(d, 5));": "the field d must be a string",
    "sillage_event(p, e, sillage_string(f, &point));": "the field f must be a string",
    "sillage_event(p, e, sillage_float(g, 5));": "the field g must be a float or a double",
    "sillage_event(p, e, sillage_hex(h, 0.5));": "the field h must be an integer or a pointer",
    "sillage_event(p, e, sillage_bytes(i, 4, &point));": "the field i must be a pointer",
    'sillage_event(p, e, sillage_text(j, "a", "b"));': "length of j must be an integer",
    "sillage_event(p, e, sillage_array(k, &point, 1));": "the field k must be an array of integers",
    "sillage_event(p, e, sillage_enum(m, 1, &point));": "the labels of m must be an array",
    'sillage_counter(p, e, "text");': "the field value must be a number",
    "sillage_event(p, e, point.x);": "point.x is not a field",
    "sillage_event(p, e, sillage_int(twice, 1), sillage_int(twice, 2));": "sillage_field_twice",
    'sillage_event("quoted", e);': "pasting",
    "sillage_event_at(99, p, e);": "the level must be a constant such as",
    'sillage_printf("%s", 5);': "-Werror=format|-Wformat",
    f"sillage_event(p, {'e' * 254});": "the name is too long",
    f"sillage_event(p, e, {', '.join(f'sillage_int(n{n}, 0)' for n in range(33))});":
        "at most 32 fields",
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("compiler", ["gcc", "clang", "g++", "clang++"])
def test_mistakes_do_not_compile_and_are_explained(box, compiler):
    functions = "\n".join(f"void f{n}(void) {{ {line} }}" for n, line in enumerate(MISTAKES))
    source = write_program(box, "", "program.cpp" if "++" in compiler else "program.c",
                           f"struct point {{ int x; }} point;\n{functions}")
    unlimited = ["-ferror-limit=0"] if "clang" in compiler else []
    result = box.run(compiler, "-fsyntax-only", "-Wall", "-Werror", *unlimited, source, status=1)
    errors = "\n".join(line for line in result.stderr.splitlines() if "error: " in line)
    assert [message for message in MISTAKES.values() if not re.search(message, errors)] == []


def test_events_declared_at_run_time(box):
    assert without_empty_payloads(under_sillage(box, box.compile("api/emitter.c"))) == [
        'TRACE_NOTICE (5) run:all: { byte = 255, small = -2, mask = 0xFF, single = 1.5, '
        f'flag = {TRUE}, name = "s", _part_length = 2, part = "ab", _samples_length = 2, '
        'samples = [ [0] = 0.5, [1] = 2 ], state = ( "failed" : container = -1 ) }',
        "TRACE_NOTICE (5):sillage:span-begin run:job_begin:",
        "TRACE_NOTICE (5):sillage:counter run:level: { value = 511 }"]


def test_bad_declarations_are_refused_with_a_reason(box):
    program = box.compile("api/emitter.c")

    def numbered(count):
        return ",".join(f"f{n}: u8" for n in range(count))

    for name, fields, level, role, answer in [
        ("a:b", numbered(128), 0, 0, "accepted"),
        ("a:b", "s: u64 {most = 18446744073709551615}", 14, 0, "accepted"),
        ("a:b", numbered(129), 0, 0, "at most 128 fields"),
        ("order", "", 0, 0, "around a colon"),
        ("a:b c", "", 0, 0, "around a colon"),
        ("a:" + "b" * 254, "", 0, 0, "at most 255"),
        ("a:b", "", 15, 0, "level"),
        ("a:b", "", 0, 7, "role"),
        ("a:b_begin", "id: f64", 0, 4, "called id"),
        ("a:b_end", "id: string", 0, 5, "accepted"),
        ("a:b_flow", "id: string", 0, 6, "accepted"),
        ("a:b_flow", "", 0, 6, "called id"),
        ("a:b", "id: u8", 0, 6, "NAME_flow"),
        ("a:b", "", 0, 1, "NAME_begin"),
        ("a:b", "value: string", 0, 3, "number called value"),
        ("a:b", "u8 x", 0, 0, "NAME: TYPE"),
        ("a:b", "x: int", 0, 0, "i8 to i64"),
        ("a:b", "x: u8 y: u8", 0, 0, "commas"),
        ("a:b", "x: u8, x: u8", 0, 0, "same name"),
        ("a:b", "x: u8[4]", 0, 0, "TYPE[]"),
        ("a:b", "x: string[]", 0, 0, "Only numbers"),
        ("a:b", "x: f32 {a = 1}", 0, 0, "single integer"),
        ("a:b", "x: u8 {a = 1", 0, 0, "Labels are written"),
        ("a:b", "x: u8 {a = 256}", 0, 0, "fits"),
        ("a:b", "x: u8 {a = -1}", 0, 0, "fits"),
        ("a:b", "x: i8 {a = 5..-5}", 0, 0, "lower end"),
    ]:
        assert answer in box.run(program, name, fields, level, role).stdout, fields


@pytest.mark.unsanitized
def test_the_manuals_examples_record_what_it_says(box):
    """Each program of the page is followed by the names of its events."""
    page = (ROOT / "docs/instrumenting.md").read_text()
    examples = re.findall(r"```(c|python)\n(.*?)```\n\nIt records (.*?)\.\s", page, re.DOTALL)
    assert len(examples) == len(re.findall(r"```(?:c|python)\n", page)) >= 3
    for number, (language, code, names) in enumerate(examples):
        source = box.path / f"example{number}.{language}"
        source.write_text(code)
        command = [box.compile(source)] if language == "c" else ["python3", source]
        box.sillage("record", "-o", f"trace{number}", "--", *command)
        recorded = {event.name for event in read_trace(box.path / f"trace{number}").events
                    if not event.name.startswith("lttng_ust_")}
        assert recorded == set(re.findall(r"`(\w+:\w+)`", names))


@pytest.mark.unsanitized
def test_the_demo_ends_with_a_report(box):
    result = box.run(ROOT / "examples/demo.sh", box.path / "demo", peer=True,
                     env={"SILLAGE_PREFIX": str(PREFIX)})
    assert "thumbs:request" in result.stdout.split("sillage report")[-1]
    assert len(read_trace(box.path / "demo/trace").named("thumbs:request_end")) == 2000


@pytest.mark.unsanitized
def test_pkg_config_and_cmake_find_sillage(box):
    source = write_program(box, "sillage_event(found, it); return 0;")
    flags = box.run("pkg-config", "--cflags", "--libs", "sillage").stdout.split()
    box.run("cc", source, *flags, "-o", "by_pkg_config", peer=True)
    (box.path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.10)
        project(user C)
        find_package(Sillage 1.0 REQUIRED)
        foreach(kind sillage static)
          add_executable(with_${kind} program.c)
          target_link_libraries(with_${kind} Sillage::${kind})
        endforeach()""")
    box.run("cmake", "-GNinja", "-B", "build")
    box.run("ninja", "-C", "build")
    for program in "./by_pkg_config", "build/with_sillage", "build/with_static":
        assert without_empty_payloads(under_sillage(box, program)) == [f"{PLAIN} found:it:"]
