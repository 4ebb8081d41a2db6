/*
 * Freeing the pages of a CPU's ring while writers go on, as docs/ring.md specifies it. Memory is
 * sequentially consistent here. A block holds one record, so each record opens one, and a page that
 * was freed reads 0. A writer may be killed at any step. Each BREAK_ name removes one safeguard.
 */
#define BLOCKS 3
#define WRITERS 2
#define EACH 2
#define SLOT(position) ((position) % BLOCKS)

byte head, tail, openers, on_cpu;
bool is_reclaiming;
byte page[BLOCKS];
byte writers_left = WRITERS;

/* The kernel restarts a sequence if another writer has had the CPU since it began. */
#define STEP(action) \
    atomic { if :: on_cpu == me -> action :: on_cpu != me -> goto leave :: goto gone fi }

proctype writer(byte me)
{
    byte tries, seen;

next:
    atomic { if :: tries == EACH -> goto gone :: else -> tries++; seen = head fi }
    if
    :: seen >= tail + BLOCKS -> goto next
    :: else
    fi;
    atomic {
        openers++;
        if
#ifndef BREAK_BAR
        :: is_reclaiming -> goto leave
#endif
        :: else
        fi
    }
    atomic { on_cpu = me; if :: head != seen -> goto leave :: else fi }
    STEP(page[SLOT(seen)] = seen + 1);
    STEP(head = seen + 1);
leave:
    atomic { openers--; seen = 0; goto next }
gone:
    writers_left--
}

proctype drain()
{
    byte at, rounds;
    bool has_openers;

    do
    :: tail < head -> assert(page[SLOT(tail)] == tail + 1); tail++
    :: rounds < 2 ->
        rounds++;
#ifdef BREAK_HEAD_ORDER
        at = head;
#endif
        atomic { is_reclaiming = true; has_openers = openers > 0 }
#ifndef BREAK_HEAD_ORDER
        at = head;
#endif
#ifndef BREAK_OPENERS
        at = at + has_openers;
#endif
        do
        :: at < tail + BLOCKS -> page[SLOT(at)] = 0; at++
        :: else -> break
        od;
        atomic { is_reclaiming = false; at = 0; has_openers = false }
    :: writers_left == 0 && tail == head -> break
    od
}

init
{
    atomic { run writer(1); run writer(2); run drain() }
}
