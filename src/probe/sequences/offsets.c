/* Fails to compile if a structure has moved under the assembly. */
#include "probe/sequences/offsets.h"

#include "probe/site.h"
#include "probe/thread.h"

#if ARCH_HAS_SEQUENCES
#define CHECK(number, value) _Static_assert((number) == (ptrdiff_t)(value), #number " is wrong")
#define CHECK_AT(name, type, member) CHECK(AT_##name, offsetof(struct type, member))
#define IN_SIEVE(member) \
    (offsetof(struct sieved_plan, sieve.member) - offsetof(struct sieved_plan, plan))

CHECK_AT(SITE_PLAN, sillage_site, plan);
CHECK_AT(AREA_CPU, rseq_area, cpu_id);
CHECK_AT(AREA_SEQUENCE, rseq_area, sequence);

CHECK_AT(THREAD_KEY, probe_thread, key);
CHECK_AT(THREAD_BINDING, probe_thread, binding);
CHECK_AT(THREAD_AREA, probe_thread, area);
CHECK_AT(THREAD_CONTEXTS, probe_thread, contexts);
CHECK_AT(THREAD_VPID, probe_thread, contexts.vpid);
CHECK_AT(THREAD_VTID, probe_thread, contexts.vtid);
CHECK(0, offsetof(struct fork_page, key));

CHECK(0, offsetof(struct ring, head));
CHECK_AT(RING_LAST_TIME, ring, last_time);
CHECK_AT(RING_FLOOR, ring, floor);
CHECK_AT(WINDOW_END, ring, window.end);
CHECK_AT(WINDOW_UPPER, ring, window.upper);
CHECK_AT(WINDOW_SCALE, ring, window.scale);
CHECK_AT(WINDOW_OFFSET, ring, window.offset);
CHECK(1 << SHIFT_OF_RING, sizeof(struct ring));
CHECK(SHIFT_OF_WINDOW, CLOCK_WINDOW_SHIFT);

CHECK(0, offsetof(struct site_plan, first.route));
CHECK_AT(ROUTE_CPU_COUNT, event_route, cpu_count);
CHECK_AT(ROUTE_BLOCK_MASK, event_route, block_mask);
CHECK_AT(ROUTE_LAST_OFFSET, event_route, last_offset);
CHECK_AT(ROUTE_ID, event_route, id);
CHECK_AT(ROUTE_CONTEXTS, event_route, contexts);
CHECK_AT(ROUTE_RINGS, event_route, rings);
CHECK_AT(ROUTE_RING_SIZE, event_route, ring_size);
CHECK_AT(ROUTE_DATA, event_route, data);
CHECK_AT(ROUTE_RING_MASK, event_route, ring_mask);
CHECK_AT(ROUTE_INCREMENT, event_route, head_increment);
CHECK_AT(ROUTE_BODY, event_route, body);
CHECK_AT(ROUTE_CONTEXT_OFFSET, event_route, context_offset);
CHECK_AT(ROUTE_CONTEXT_SIZE, event_route, context_size);
CHECK_AT(ROUTE_PLACES, event_route, places);
CHECK(KIND_THREAD_ID, ROUTE_THREAD_ID);

CHECK(4, SIEVE_TESTS);
CHECK(AT_SIEVE_TEST(3), IN_SIEVE(tests[3].mask));
CHECK(AT_SIEVE_LAST_VERDICT, IN_SIEVE(last_verdict));
CHECK_AT(TEST_LOW, sieve_test, low);
CHECK_AT(TEST_SPAN, sieve_test, span);
CHECK_AT(TEST_SLOT, sieve_test, slot);
CHECK_AT(TEST_VERDICT, sieve_test, verdict);
CHECK(0, SIEVE_REJECTS);
CHECK(VERDICT_ACCEPTS, SIEVE_ACCEPTS);

CHECK(1 << BIT_OF_SIEVED, PLAN_WORD_SIEVED);
CHECK(SIZE_OF_HEADER, RECORD_COMPACT_HEADER);
#endif
