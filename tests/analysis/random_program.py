"""Writes random C programs, and says what a report on each must hold.

Each step of a program runs once, and reads the clock on both sides of its beginning and of its
end. However busy the machine is, its true duration then lies between two known bounds.
"""
import random
from dataclasses import dataclass, field, replace

FUNCTIONS = [f"f{number}" for number in range(5)]
THREADS = 3


@dataclass
class Step:
    number: int
    kind: str  # call, span, abandoned (a span that a jump leaves), wait or work
    name: str
    path: tuple = ()  # of the calls on its stack, with itself if it is one
    marks: tuple = ()

    @property
    def least(self):
        return self.marks[2] - self.marks[1]

    @property
    def most(self):
        return self.marks[3] - self.marks[0]


@dataclass
class Place:
    """Where a statement is."""
    path: tuple = ()
    depth: int = 0
    fiber: int | None = None


@dataclass
class Program:
    seed: int
    steps: list = field(default_factory=list)

    def __post_init__(self):
        self.chance = random.Random(self.seed)
        self.cases = {name: [] for name in FUNCTIONS}
        self.helpers = []
        self.yields = {}
        self.allocations = {}  # of each function: its calls, its bytes and those that it keeps
        self.statements = [self.work] * 3 + [self.call, self.scope] * 3 + [
            self.overlap, self.jump, self.fibers, self.flood, self.contend, self.allocate]
        self.source = self.whole()

    def step(self, kind, name="", path=()):
        self.steps.append(Step(len(self.steps), kind, name, path))
        return len(self.steps) - 1

    def of_kind(self, kind):
        return [step for step in self.steps if step.kind == kind]

    def take_marks(self, output):
        for step, line in zip(self.steps, output.splitlines(), strict=True):
            step.marks = tuple(map(int, line.split()))

    def helper(self, signature, body):
        name = f"helper{len(self.helpers)}"
        self.helpers.append(f"HIDDEN {signature % name} {{\n{body}}}\n")
        return name

    def body(self, place):
        inner = replace(place, depth=place.depth + 1)
        text = ""
        for _ in range(self.chance.randint(1, 3) if place.depth else 8):
            text += self.work(inner) if place.depth > 3 else (
                self.chance.choice(self.statements)(inner))
            if place.fiber is not None and self.chance.random() < 0.5:
                self.yields[place.fiber] += 1
                text += f"yield({place.fiber});\n"
        return text

    def work(self, place):
        nanoseconds = int(self.chance.choice([1, 1, 1, 2, 3, 10]) * 1e5)
        return f"work({self.step('work', path=place.path)}, {nanoseconds});\n"

    def flood(self, place):
        return "flood();\n"

    def contend(self, place):
        """Another thread waits for a mutex, or to write where this one reads."""
        step = self.step("wait", self.chance.choice(["mutex", "rwlock"]))
        return f"contend_for_{self.steps[step].name}({step});\n"

    def allocate(self, place):
        """A function of its own makes some blocks. Those that are freed may be on other threads."""
        sizes = [self.chance.randint(1, 200000) for _ in range(self.chance.randint(1, 4))]
        kept = self.chance.randint(0, len(sizes))
        ways = ["malloc(%d)", "calloc(1, %d)", "valloc(%d)", "reallocarray(NULL, 1, %d)"]
        releases = ["free(block);\n", "on_another_thread(release, block);\n"]
        body = "".join(f"block = {self.chance.choice(ways) % size};\n"
                       + ("" if index < kept else self.chance.choice(releases))
                       for index, size in enumerate(sizes))
        name = self.helper("__attribute__((noinline)) void %s(void)",
                           f"void *volatile block;\n{body}(void)block;\n")
        self.allocations[name] = [len(sizes), sum(sizes), sum(sizes[:kept])]
        return f"{name}();\n"

    def call(self, place, body=None):
        name = self.chance.choice(FUNCTIONS)
        inner = replace(place, path=(*place.path, name))
        step = self.step("call", name, inner.path)
        text = (body or self.body)(inner)
        self.cases[name].append(f"case {step}: mark({step}, 1); {{\n{text}}} mark({step}, 2); "
                                "break;\n")
        return f"mark({step}, 0); {name}({step}); mark({step}, 3);\n"

    def scope(self, place, body=None, kind="span", name=None):
        name = name or self.chance.choice(["outer", "inner"])
        step = self.step(kind, f"gen:{name}")
        return (f"mark({step}, 0); {{ sillage_span(gen, {name}, sillage_int(step, {step})); "
                f"mark({step}, 1);\n{(body or self.body)(place)}mark({step}, 2); }} "
                f"mark({step}, 3);\n")

    def overlap(self, place):
        """Spans in two halves that end in any order, some on another thread."""
        begin, end = {
            "halves": ("sillage_span_begin(gen, halves, sillage_int(id, {0}), {1})",
                       "sillage_span_end(gen, halves, sillage_int(id, {0}), {2})"),
            "keyed": ("sillage_span_begin(gen, keyed, sillage_int(socket, {0}), {1})",
                      "sillage_span_end(gen, keyed, {2}, sillage_int(socket, {0}))"),
            "async": ("sillage_async_begin(gen, async, {0}, {1})",
                      "sillage_async_end(gen, async, {0}, {2})"),
            "emitted": ("emit(begin_at_run_time, {0}, {3})", "emit(end_at_run_time, {0}, {3})"),
        }[name := self.chance.choice(["halves", "keyed", "async", "emitted"])]
        text, free, opened = "", [len(self.steps) * 10 + id for id in range(3)], []
        for left in range(self.chance.randint(3, 6), -9, -1):
            if left > 0 and free:
                opened.append((free.pop(), self.step("span", f"gen:{name}")))
                (id, step), form, first = opened[-1], begin, 0
            elif opened:
                (id, step), form, first = opened.pop(self.chance.randrange(len(opened))), end, 2
                free.append(id)
            else:
                break
            half = form.format(id, f"sillage_int(step, {step})", f"sillage_int(last, {step})", step)
            half = f"mark({step}, {first}); {half}; mark({step}, {first + 1});\n"
            if first and self.chance.random() < 0.3:
                thread = self.helper("void *%s(void *unused)", half + "return unused;\n")
                half = f"on_another_thread({thread}, NULL);\n"
            text += half + self.work(place)
        return text

    def fall(self, place, depth, leave):
        """Calls that never return, since the last runs `leave`. Gives them with their text."""
        first = len(self.steps)

        def descend(inner):
            if len(inner.path) < len(place.path) + depth:
                return self.work(inner) + self.call(inner, descend)
            return self.work(inner) + "".join(f"mark({step.number}, 2); " for step in self.steps[
                first:] if step.kind == "call") + leave + "\n"
        text = self.call(place, descend)
        return text, [step.number for step in self.steps[first:] if step.kind == "call"]

    def jump(self, place):
        def attempt(inner):
            target = self.step("jump")
            leave = self.scope(inner, lambda _: f"longjmp(jumps[{target}], 1);\n", "abandoned",
                               "attempt")
            text, calls = self.fall(inner, self.chance.randint(1, 3), leave)
            return (f"if (!setjmp(jumps[{target}])) {{\n{text}}}\n"
                    + "".join(f"mark({call}, 3); " for call in calls) + self.work(inner))
        return self.scope(place, attempt, name="attempt")

    def fibers(self, place):
        """Fibers that take turns, at times on another thread."""
        if place.fiber is not None:
            return self.work(place)
        text, turns = "", []
        for _ in range(self.chance.randint(2, 3)):
            fiber = self.step("fiber")
            self.yields[fiber] = 0
            body = self.call(Place(depth=2, fiber=fiber), lambda inner: self.scope(inner))
            text += f"make_fiber({fiber}, {self.helper('void %s(void)', body)});\n"
            turns += [fiber] * (self.yields[fiber] + 1)
        self.chance.shuffle(turns)
        for fiber in turns:
            text += (f"on_another_thread(resume, &fibers[{fiber}]);\n"
                     if self.chance.random() < 0.2 else f"resume(&fibers[{fiber}]);\n")
        return text

    def whole(self):
        main = "pthread_t threads[%d];\nstart();\n" % THREADS
        last = ""
        for thread in range(THREADS):
            body = self.body(Place())
            ending, calls = self.fall(Place(), 2, "pthread_exit(NULL);")
            name = self.helper("void *%s(void *unused)", f"{body}{ending}return unused;\n")
            main += f"pthread_create(&threads[{thread}], NULL, {name}, NULL);\n"
            last += f"pthread_join(threads[{thread}], NULL);\n" + "".join(
                f"mark({call}, 3);\n" for call in calls)
        functions = [f"static __attribute__((noinline, unused)) void {name}(int step)"
                     for name in FUNCTIONS]
        return "".join([
            f'#define STEPS {len(self.steps)}\n#include "generated.h"\n',
            *(f"{function};\n" for function in functions), *self.helpers,
            *(f"{function} {{\nswitch (step) {{\n{''.join(self.cases[name])}}}\n}}\n"
              for function, name in zip(functions, FUNCTIONS)),
            f"__attribute__((no_instrument_function)) int main(void) {{\n{main}{last}"
            "print_marks();\n}\n"])
