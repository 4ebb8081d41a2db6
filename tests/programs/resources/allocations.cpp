// Allocates in every way, each in a function of its own, keeps one block of three, and says so.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <memory>
#include <new>
#include <string>
#include <vector>

extern "C" {
__attribute__((weak)) void *mallocx(size_t, int);
__attribute__((weak)) void dallocx(void *, int);
__attribute__((weak)) void sdallocx(void *, size_t, int);
__attribute__((weak)) void *tc_malloc(size_t);
__attribute__((weak)) void tc_free(void *);
}

static void *volatile block;
static const std::align_val_t wide{256};
static char text[1019];

#define WAY(name, size, allocate, release, other_release)                       \
    extern "C" __attribute__((noinline)) void by_##name()                       \
    {                                                                           \
        for (int i = 0; i < 3; i++) {                                           \
            block = allocate;                                                   \
            if (i == 0)                                                         \
                release;                                                        \
            if (i == 1)                                                         \
                other_release;                                                  \
        }                                                                       \
        printf("[\"by_" #name "\", %d, %d, %d]\n", __LINE__, 3 * (size), size); \
    }

// clang-format off
WAY(new, 1001, operator new(1001), operator delete(block), operator delete(block, 1001))
WAY(array, 1002, operator new[](1002), operator delete[](block), operator delete[](block, 1002))
WAY(nothrow, 1003, operator new(1003, std::nothrow), operator delete(block, std::nothrow), operator delete(block))
WAY(nothrow_array, 1004, operator new[](1004, std::nothrow), operator delete[](block, std::nothrow), operator delete[](block))
WAY(aligned, 1005, operator new(1005, wide), operator delete(block, wide), operator delete(block, 1005, wide))
WAY(aligned_array, 1006, operator new[](1006, wide), operator delete[](block, wide), operator delete[](block, 1006, wide))
WAY(aligned_nothrow, 1007, operator new(1007, wide, std::nothrow), operator delete(block, wide, std::nothrow), operator delete(block, wide))
WAY(aligned_nothrow_array, 1008, operator new[](1008, wide, std::nothrow), operator delete[](block, wide, std::nothrow), operator delete[](block, wide))
WAY(malloc, 1009, malloc(1009), free(block), free(block))
WAY(calloc, 1010, calloc(10, 101), free(block), free(block))
WAY(memalign, 1011, memalign(64, 1011), free(block), free(block))
WAY(aligned_alloc, 1024, aligned_alloc(64, 1024), free(block), free(block))
WAY(posix_memalign, 1013, ({ void *out = nullptr; posix_memalign(&out, 64, 1013) ? nullptr : out; }), free(block), free(block))
WAY(valloc, 1014, valloc(1014), free(block), free(block))
WAY(pvalloc, 1015, pvalloc(1015), free(block), free(block))
WAY(reallocarray, 1016, reallocarray(nullptr, 8, 127), free(block), free(block))
WAY(strdup, 1019, strdup(text), free(block), free(block))
WAY(mallocx, 1020, mallocx(1020, 0), dallocx(block, 0), sdallocx(block, 1020, 0))
WAY(tc_malloc, 1021, tc_malloc(1021), tc_free(block), free(block))
WAY(allocator, 1022, std::allocator<char>().allocate(1022), std::allocator<char>().deallocate(static_cast<char *>(block), 1022), operator delete(block))
// clang-format on

extern "C" __attribute__((noinline)) void in_containers()
{
    static auto *numbers = new std::vector<long>;
    static auto *words = new std::string;

    for (long i = 0; i < 1000; i++)
        numbers->push_back(i);
    words->append(5000, 'x');
    printf("[\"in_containers\", 0, 0, %zu]\n", sizeof *numbers + sizeof *words +
                                                   numbers->capacity() * sizeof(long) +
                                                   words->capacity() + 1);
}

// After an exception has passed through the wrappers, they must still count every block once.
static bool fails_as_it_should()
{
    static volatile size_t too_much = size_t{1} << 60;

    try {
        block = operator new(too_much);
    } catch (const std::bad_alloc &) {
        return !operator new[](too_much, std::nothrow);
    }
    return false;
}

extern "C" int run(bool has_pvalloc)
{
    memset(text, 'x', sizeof text - 1);
    if (!fails_as_it_should())
        return 1;
    for (auto way : {by_new,
                     by_array,
                     by_nothrow,
                     by_nothrow_array,
                     by_aligned,
                     by_aligned_array,
                     by_aligned_nothrow,
                     by_aligned_nothrow_array,
                     by_malloc,
                     by_calloc,
                     by_memalign,
                     by_aligned_alloc,
                     by_posix_memalign,
                     by_valloc,
                     by_reallocarray,
                     by_strdup,
                     by_mallocx,
                     by_tc_malloc,
                     by_allocator,
                     in_containers})
        way();
    if (has_pvalloc)
        by_pvalloc();
    return 0;
}

int main(int argc, char **)
{
    return run(argc == 1);
}
