import pytest

from harness import Sandbox
from harness.cross import CrossBuild
from harness.debian import NEWER_SERIES
from harness.guest import Guest
from harness.kernel import Machine, mount_tracefs

GUESTS = [pytest.param(clock, id=f"guest-{clock}",
                       marks=[pytest.mark.guest, pytest.mark.xdist_group(clock)])
          for clock in ("tsc", "hpet")]
GUESTS.append(pytest.param("arch_sys_counter", id="guest-arm64", marks=[
    pytest.mark.guest, pytest.mark.manual, pytest.mark.cross, pytest.mark.xdist_group("arm64")]))
GUESTS.append(pytest.param("newer", id="guest-newer", marks=[
    pytest.mark.guest, pytest.mark.manual, pytest.mark.xdist_group("newer")]))
QUICK_ON_HPET = ("test_user_events_enclose_", "test_paths_are_strings_", "test_contexts_and_")


def pytest_generate_tests(metafunc):
    """`machine` is this one and each guest, `guest` is each guest, and `here` is this one."""
    if "place" in metafunc.fixturenames:
        places = [*GUESTS] if "guest" in metafunc.fixturenames else [*GUESTS, "here"]
        # The second clock matters most to the events' times. The rest have it in the long form.
        if not metafunc.function.__name__.startswith(QUICK_ON_HPET):
            hpet = places[1]
            places[1] = pytest.param(*hpet.values, id=hpet.id,
                                     marks=[*hpet.marks, pytest.mark.manual])
        metafunc.parametrize("place", places, indirect=True, scope="session")


@pytest.fixture(scope="session")
def place(request, program_cache):
    if request.param == "here":
        yield None
        return
    cross = CrossBuild("arm64") if request.param == "arch_sys_counter" else None
    with Sandbox(program_cache) as box:
        yield (Guest(box, series=NEWER_SERIES) if request.param == "newer"
               else Guest(box, request.param, cross=cross))


@pytest.fixture
def here(box):
    if not mount_tracefs(box):
        pytest.skip("tracing this kernel takes root, outside any PID namespace")
    return Machine(box)


@pytest.fixture
def machine(request, place):
    return Machine(place.box, place) if place else request.getfixturevalue("here")


@pytest.fixture
def guest(place):
    return Machine(place.box, place)
