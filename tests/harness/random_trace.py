"""Makes valid CTF 1.8 traces of random shape, and knows the values that it put in them."""
import random
import struct
from pathlib import Path

TEXTS = ["", "plain", "a \"b\" 'c' \\ ?", "\a\b\x1b\f\n\r\t\v\x01\x7f", "é€😀", "=1+1", "x" * 300]
REALS = [0.0, -0.0, 1.0, 0.5, 1e-4, 999999.5, 100000.5, 1e6, 1e21, 0.1, float("inf"), 2.5e-5]


class Chance(random.Random):
    """If `tame`, it avoids what babeltrace2 2.0 gets wrong: absolute paths, lengths and tags in an
    event's context, hexadecimal integers of 61 to 63 bits, and empty strings."""
    tame = False


class Bits:
    """A packet as it is written. Fields that do not fill their bytes use the trace's order."""

    def __init__(self):
        self.data, self.size = bytearray(), 0

    def align(self, bits):
        self.size += -self.size % bits
        self.data += bytes((self.size + 7) // 8 - len(self.data))

    def put(self, value, bits, order, at=None):
        if at is None:
            at, self.size = self.size, self.size + bits
            self.align(1)
        first, end = at // 8, (at + bits + 7) // 8
        shift = at % 8 if order == "little" else -(at + bits) % 8
        word = int.from_bytes(self.data[first:end], order) | value % (1 << bits) << shift
        self.data[first:end] = word.to_bytes(end - first, order)


class Integer:
    suffix = ""

    def __init__(self, rng, order, bits=None, signed=None):
        self.bits = bits or rng.choice([8, 16, 32, 64, rng.randint(1, 64)])
        if rng.tame and 60 < self.bits < 64:
            self.bits = 60
        self.signed = rng.random() < 0.5 if signed is None else signed
        self.alignment = rng.choice([1, 8, 8, 16, 32, 64])
        self.order = order
        if self.bits % 8 == 0 and self.alignment >= 8 and rng.random() < 0.3:
            self.order = rng.choice(["little", "big"])
        self.text = (f"integer {{ size = {self.bits}; align = {self.alignment}; "
                     f"signed = {rng.choice([str(self.signed).lower(), int(self.signed)])}; "
                     f"byte_order = {self.order[0]}e; "
                     f"base = {rng.choice([10, 10, 'hex', 'X', 8, 'binary'])}; }}")

    def write(self, rng, out, value=None):
        if value is None:
            value = rng.choice([0, -1, 1 << self.bits - 1, rng.getrandbits(rng.randint(1, 64))])
            value %= 1 << self.bits
            value -= (self.signed and value >> self.bits - 1) << self.bits
        out.align(self.alignment)
        out.put(value, self.bits, self.order)
        return value


class Enumeration(Integer):
    LABELS = [("one", 1, 1), ("few", 1, 3), ("a b", 4, 4), ("one", 6, 7)]

    def __init__(self, rng, order):
        super().__init__(rng, order, bits=rng.randint(4, 64))
        self.text = f'enum : {self.text} {{ one = 1, few = 1 ... 3, "a b", one = 6 ... 0x7, }}'

    def write(self, rng, out):
        value = super().write(rng, out, rng.randint(-self.signed, 7))
        return {"value": value,
                "labels": [name for name, first, last in self.LABELS if first <= value <= last]}


class Real:
    suffix = ""

    def __init__(self, rng, order):
        self.code, digits = rng.choice([("f", (8, 24)), ("d", (11, 53))])
        self.alignment, self.order = rng.choice([8, 32, 64]), order
        self.text = (f"floating_point {{ exp_dig = {digits[0]}; mant_dig = {digits[1]}; "
                     f"align = {self.alignment}; }}")

    def write(self, rng, out):
        value = rng.choice([rng.choice(REALS), rng.uniform(-1, 1) * 10 ** rng.randint(-6, 8)])
        data = struct.pack("<" + self.code, value)
        out.align(self.alignment)
        out.put(int.from_bytes(data, "little"), len(data) * 8, self.order)
        return Stored(self.code, data)


class Stored:
    """Equal to the JSON of a real number that reads back as the same bits."""

    def __init__(self, code, data):
        self.code, self.data = code, data

    def __eq__(self, other):
        return struct.unpack("<" + self.code, self.data) == struct.unpack(
            self.code, struct.pack(self.code, float(other)))


class Text:
    alignment = 8

    def __init__(self, rng, _):
        self.size = rng.choice([None, None, 5, 16])
        self.text = "integer { size = 8; encoding = UTF8; }" if self.size else "string"
        self.suffix = f"[{self.size}]" if self.size else ""

    def write(self, rng, out):
        text = rng.choice(TEXTS[rng.tame:4 if self.size else None])[:self.size]
        data = text.encode() + b"\0"
        out.align(8)
        for byte in data.ljust(self.size, b"!")[:self.size] if self.size else data:
            out.put(byte, 8, "big")
        return text


class Array:
    def __init__(self, element, length):
        self.element, self.length = element, length
        self.alignment, self.text = element.alignment, element.text
        self.suffix = f"[{length}]{element.suffix}"

    def write(self, rng, out, length=None):
        out.align(self.alignment)
        return [self.element.write(rng, out)
                for _ in range(self.length if length is None else length)]


class Variant:
    alignment, suffix = 1, ""

    def __init__(self, options, tag):
        self.options = options
        self.text = f"variant <{tag}> {{ {declare(options)} }}"

    def write(self, rng, out, choice):
        name, option = list(self.options.items())[choice]
        return {name: option.write(rng, out)}


def declare(members):
    return " ".join(f"{kind.text} _{name}{kind.suffix};" for name, kind in members.items())


class Struct:
    suffix = ""

    def __init__(self, rng, order, depth=0, prefix="f", path=""):
        self.members, self.leads = {}, {}
        for name in (f"{prefix}{i}" for i in range(rng.randint(0, 5))):
            lead, shape = f"{name}_lead", rng.random()
            reference = rng.choice(["" if rng.tame else path, ""]) + "_" + lead
            if shape > 0.25 or (rng.tame and prefix == "c"):
                self.members[name] = any_type(rng, order, depth + 1)
                continue
            self.members[lead] = Integer(rng, order, rng.randint(2, 32), signed=False)
            self.leads[lead] = name
            if shape > 0.12:
                self.members[name] = Array(any_type(rng, order, depth + 1), reference)
            else:
                self.members[lead].text = f"enum : {self.members[lead].text} {{ _a, _b, _c }}"
                self.members[name] = Variant(
                    {option: any_type(rng, order, depth + 1) for option in "abc"}, reference)
        least = rng.choice([1, 1, 1, 8, 64])
        self.alignment = max([least, *(kind.alignment for kind in self.members.values())])
        self.text = f"struct {{ {declare(self.members)} }} align({least})"

    def write(self, rng, out):
        values, led = {}, ()
        out.align(self.alignment)
        for name, kind in self.members.items():
            if name not in self.leads:
                values[name], led = kind.write(rng, out, *led), ()
                continue
            led = (rng.randint(0, 2),)
            values[name] = kind.write(rng, out, *led)
            if isinstance(self.members[self.leads[name]], Variant):
                values[name] = {"value": led[0], "labels": ["_" + "abc"[led[0]]]}
        return values


def any_type(rng, order, depth):
    shape = rng.random() if depth < 3 else 1
    if shape < 0.12:
        return Struct(rng, order, depth)
    if shape < 0.25:
        return Array(any_type(rng, order, depth + 1), rng.randint(0, 3))
    return rng.choice([Integer, Integer, Integer, Enumeration, Real, Text])(rng, order)


PREAMBLE = """/* CTF 1.8 */
typealias integer {{ size = 32; }} := unsigned int;
typedef integer {{ size = 64; }} word;
trace {{
    major = 1; minor = 8; byte_order = {order}e;
    packet.header := struct {{ unsigned int magic, stream_id, stream_instance_id; }};
}};
env {{ hostname = "host{seed}"; }};
clock {{ name = tick; freq = {frequency}; offset_s = {seconds}; offset = {cycles}; }};
struct head {{
    enum : integer {{ size = 5; }} {{ compact = 0 ... 30, extended = 31 }} id;
    variant <id> {{
        struct {{ integer {{ size = 27; map = clock.tick.value; }} timestamp; }} compact;
        struct {{ unsigned int id; word timestamp; }} extended;
    }} v;
}} align(8);
stream {{
    id = 7;
    packet.context := struct {{ word timestamp_begin, timestamp_end, content_size, packet_size; }};
    event.header := struct head; // as LTTng's
    event.context := {context.text};
}};
"""


class RandomTrace:
    """`streams` are the files' bytes, and `events` what `export` should say, in no set order."""

    def __init__(self, seed, stream_count=3, most_events=12, tame=False):
        rng = self.rng = Chance(seed)
        rng.tame = tame
        self.order = rng.choice(["little", "big"])
        self.context = Struct(rng, self.order, 2, "s", "stream.event.context.")
        self.classes = {number: (Struct(rng, self.order, 2, "c", "event.context."),
                                 Struct(rng, self.order, 0, "f", "event.fields."))
                        for number in (0, 5, 30, 31, 4000000000)}
        self.metadata = PREAMBLE.format(
            order=self.order[0], seed=seed, context=self.context, cycles=rng.getrandbits(40),
            frequency=rng.choice([1000000000, 1000000000, 1000000, 2893421000]),
            seconds=rng.randint(0, 1700000000))
        for number, (context, payload) in self.classes.items():
            self.metadata += (f'event {{ name = "e:{number}"; id = {number}; stream_id = 7;\n'
                              f"context := {context.text};\nfields := {payload.text}; }};\n")
        self.events = []
        self.streams = []
        for instance in range(stream_count):
            self.clock = 0
            self.streams.append(b"".join(self.packet(instance, rng.randint(0, most_events))
                                         for _ in range(3)))

    def packet(self, instance, count):
        out = Bits()
        for value, bits in [(0xC1FC1FC1, 32), (7, 32), (instance, 32), (self.clock, 64), (0, 192)]:
            out.put(value, bits, self.order)
        for _ in range(count):
            self.event(out)
        content = out.size
        out.align(self.rng.choice([8, 512]))
        for at, value in [(160, self.clock), (224, content), (288, out.size)]:
            out.put(value, 64, self.order, at)
        return bytes(out.data)

    def event(self, out):
        rng = self.rng
        number, (context, payload) = rng.choice(list(self.classes.items()))
        step = rng.choice([0, 0, 1, 1 << 26, (1 << 27) - 1, 1 << 33])
        self.clock += step
        out.align(8)
        if number < 31 and step < 1 << 27:
            out.put(number, 5, self.order)
            out.put(self.clock, 27, self.order)
        else:
            out.put(31, 5, self.order)
            out.align(8)
            out.put(number, 32, self.order)
            out.put(self.clock, 64, self.order)
        self.events.append({
            "event": f"e:{number}",
            "context": {**self.context.write(rng, out), **context.write(rng, out)},
            "fields": payload.write(rng, out)})

    def save(self, folder: Path):
        folder.mkdir(parents=True)
        (folder / "metadata").write_text(self.metadata)
        for index, data in enumerate(self.streams):
            (folder / f"stream_{index}").write_bytes(data)
        return folder
