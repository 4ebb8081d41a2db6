/*
 * The ring and its drain, as docs/ring.md specifies them. Any process may be killed at any step,
 * and a killed drain has a successor: the next daemon, or the standby process of `record`. Memory
 * is sequentially consistent here.
 *
 * A block holds one record, which is written in two halves so that a torn one shows. LANE swaps
 * the restartable sequence for a lane's holder, and OVERWRITE picks that mode. Each BREAK_ name
 * removes one safeguard.
 */
#define BLOCKS 2
#define WRITERS 2
#define EACH 2
#define TOTAL (WRITERS * EACH)
#define SLOT(position) ((position) % BLOCKS)

byte head, tail, lost;
byte note[BLOCKS], first_half[BLOCKS], second_half[BLOCKS];
byte on_cpu, holder;
bool dead[WRITERS + 1];
byte writers_left = WRITERS;

/* The file counts halves of packets. The drain's notes hold a position and a file length. */
byte file[TOTAL], file_size;
byte confirmed_mark, confirmed_size, proposed_mark, proposed_size, skipped;

/* What really happened, for the assertions alone. */
byte committed[TOTAL], commits, returned;

#ifdef LANE
#define STEP(action) atomic { if :: action :: dead[me] = true; goto gone fi }
#elif defined(BREAK_RESTART)
#define STEP(action) atomic { if :: action :: goto gone fi }
#else
/* The kernel restarts a sequence if another writer has had the CPU since it began. */
#define STEP(action) \
    atomic { if :: on_cpu == me -> action :: on_cpu != me -> goto retry :: goto gone fi }
#endif

inline commit()
{
    head = seen + 1;
    committed[commits] = value;
    commits++
}

proctype writer(byte me)
{
    byte written, seen, value;

next:
    atomic {
        if
        :: written == EACH -> goto gone
        :: else -> written++; value = me * EACH + written
        fi
    }
retry:
#ifdef LANE
    atomic {
        if
#ifdef BREAK_THEFT
        :: holder = me
#else
        :: holder == 0 || dead[holder] -> holder = me
#endif
        :: holder != 0 && !dead[holder] -> lost++; returned++; goto next
        fi
    }
#endif
    atomic { on_cpu = me; seen = head }
#ifndef OVERWRITE
    atomic {
        if
        :: seen >= tail + BLOCKS -> lost++; goto done
        :: else
        fi
    }
#endif
#ifndef LANE
    atomic { on_cpu = me; if :: head != seen -> goto retry :: else fi }
#endif
#ifdef BREAK_COMMIT_ORDER
    STEP(commit());
#endif
#ifndef BREAK_NOTE_ORDER
    STEP(note[SLOT(seen)] = seen);
#endif
    STEP(first_half[SLOT(seen)] = value);
    STEP(second_half[SLOT(seen)] = value);
#ifdef BREAK_NOTE_ORDER
    STEP(note[SLOT(seen)] = seen);
#endif
#ifndef BREAK_COMMIT_ORDER
    STEP(commit());
#endif
done:
    atomic { holder = 0; returned++; seen = 0; goto next }
gone:
    writers_left--
}

#define DRAIN_STEP(action) atomic { if :: action :: kills < 1 -> kills++; goto successor fi }

inline confirm()
{
    confirmed_mark = proposed_mark;
    confirmed_size = proposed_size
}

proctype drain()
{
    byte kills, one, other;

successor:
    atomic {
        one = 0;
        other = 0;
        if
#ifndef BREAK_RECOVERY
        :: file_size > confirmed_size && file_size == proposed_size -> confirm()
        :: file_size > confirmed_size && file_size != proposed_size -> file_size = confirmed_size
#endif
        :: else
        fi;
#ifndef BREAK_EARLY_TAIL
        tail = confirmed_mark
#endif
    }
    do
    :: head > confirmed_mark ->
#ifdef BREAK_EARLY_TAIL
        tail = confirmed_mark + 1;
#endif
        DRAIN_STEP(one = first_half[SLOT(confirmed_mark)]);
        DRAIN_STEP(other = second_half[SLOT(confirmed_mark)]);
        if
#if defined(OVERWRITE) && !defined(BREAK_VALIDATION)
        :: atomic { note[SLOT(confirmed_mark)] != confirmed_mark -> confirmed_mark++; skipped++ }
#endif
        :: else ->
            DRAIN_STEP(proposed_mark = confirmed_mark + 1; proposed_size = confirmed_size + 2);
            DRAIN_STEP(file[confirmed_size / 2] = one; file_size++);
            DRAIN_STEP(assert(one == other && one == committed[confirmed_mark]); file_size++);
            DRAIN_STEP(confirm())
        fi;
        DRAIN_STEP(tail = confirmed_mark; one = 0; other = 0)
    :: writers_left == 0 && head <= confirmed_mark -> break
    od;

    /* Each committed record is there once, or was overwritten. Each one that returned is counted. */
    assert(file_size == 2 * (commits - skipped));
    assert(commits + lost >= returned)
}

init
{
    atomic { run writer(1); run writer(2); run drain() }
}
