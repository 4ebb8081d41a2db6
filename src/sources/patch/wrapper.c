/* Gives out the return points, and tells the wrapper how this processor saves its registers. */
#include "sources/patch/wrapper.h"

#include "probe/private.h"

#include <errno.h>
#include <sys/auxv.h>

uintptr_t patch_true_addresses[2 * RETURN_POINT_COUNT];
_Static_assert(sizeof patch_true_addresses == 2 << 20, "ADD_EXCESS spells it out");
uint32_t return_point_slots[RETURN_POINT_SLOTS];

SILLAGE_API const struct return_points sillage_private_return_points = {
    (uintptr_t)patch_return_points, patch_true_addresses};

#ifdef __x86_64__
#include <cpuid.h>

_Static_assert(sizeof(struct wrapper_frame) == 168, "the wrapper spells it out");

/* 0 for fxsave, 1 for xsave, and 2 for xsavec, which skips what is not in use. */
HIDDEN uint32_t patch_saving_method;

static void choose_saving_method(void)
{
    unsigned eax, ebx, ecx, edx;

    if (!patch_saving_method && __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_OSXSAVE)
        patch_saving_method =
            __get_cpuid_count(0xd, 1, &eax, &ebx, &ecx, &edx) && eax & bit_XSAVEC ? 2 : 1;
}

/* glibc has unwind rules for its own. */
static bool returns_from_signal(uintptr_t address)
{
    (void)address;
    return false;
}
#else
_Static_assert(sizeof(struct wrapper_frame) == 240, "the wrapper spells it out");

static void choose_saving_method(void)
{
}

/* `mov x8, #__NR_rt_sigreturn`, in the vDSO */
static bool returns_from_signal(uintptr_t address)
{
    return address - getauxval(AT_SYSINFO_EHDR) < 8192 && *(const uint32_t *)address == 0xd2801168;
}
#endif

/*
 * A point takes no room on the stack, but libgcc tells frames apart by their tops (CFA), and would
 * take a point for the caller that catches an exception. So its top is said to be higher than it is
 * by an excess, and the stack pointer has a rule of its own. libunwind ignores that rule, and so
 * does libgcc on arm64 when the caller is a signal's frame.
 */
static uintptr_t usual_excess;

void wrapper_start(bool throws_by_libunwind)
{
    choose_saving_method();
    __atomic_store_n(&usual_excess, throws_by_libunwind ? 0 : 4, __ATOMIC_RELAXED);
}

static uint32_t take_number(void)
{
    static uint32_t latest;
    const uint32_t number = __atomic_load_n(&latest, __ATOMIC_RELAXED) < RETURN_POINT_COUNT
                                ? __atomic_add_fetch(&latest, 1, __ATOMIC_RELAXED)
                                : UINT32_MAX;

    if (number == RETURN_POINT_COUNT)
        sillage_private_report_unpatched(E2BIG);
    return number < RETURN_POINT_COUNT ? number : 0;
}

/* From glibc 2.35 on. Safe in a signal handler. */
extern int find_object(void *address, void *result) __asm__("_dl_find_object")
    __attribute__((weak, visibility("default")));

/* A runtime that compiles code may find that code's frames by their return addresses. */
static bool is_in_generated_code(uintptr_t address)
{
    static bool is_reported;
    uint64_t result[16];

    if (!find_object || find_object((void *)address, result) == 0)
        return false;
    if (!__atomic_exchange_n(&is_reported, true, __ATOMIC_RELAXED))
        sillage_private_report_unpatched(ENOEXEC);
    return true;
}

/* Two threads may give one address a point each, and both then work. */
uintptr_t return_point_make(uintptr_t address)
{
    const uint32_t number = is_in_generated_code(address) ? 0 : take_number();

    if (!number)
        return 0;
    patch_true_addresses[RETURN_POINT_COUNT + number] =
        returns_from_signal(address) ? 0 : __atomic_load_n(&usual_excess, __ATOMIC_RELAXED);
    __atomic_store_n(&patch_true_addresses[number], address, __ATOMIC_RELAXED);
    for (size_t at = return_point_home(address);; at++)
        if (__atomic_compare_exchange_n(&return_point_slots[at % RETURN_POINT_SLOTS],
                                        &(uint32_t){0}, number, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            return return_point_numbered(number);
}
