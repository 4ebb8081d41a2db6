/*
 * How the drain and blocked writers sleep, as docs/ring.md specifies it. A missed wake-up shows as
 * a process that never ends. The first writer may be killed at any step, and so may the drain.
 * Each BREAK_ name removes one safeguard.
 */
#define BLOCKS 2
#define EACH 2

byte head, tail;
byte bell, room;
bool drain_asleep, writers_waiting;
bool drain_dead;
byte unannounced; /* the head as the first writer last left it, until that has rung */
byte writers_left = 2;

#define STEP(action) atomic { if :: action :: mortal -> goto gone fi }

proctype writer(bool mortal)
{
    byte written, seen;
    bool flag;

    do
    :: written == EACH -> break
    :: atomic { written < EACH && head - tail < BLOCKS ->
                head++; written++; unannounced = (mortal -> head : unannounced) };
        STEP(flag = drain_asleep);
        STEP(if :: flag -> bell++; flag = false :: else fi;
             unannounced = (mortal -> 0 : unannounced))
    :: written < EACH && head - tail == BLOCKS && drain_dead -> written++
    :: written < EACH && head - tail == BLOCKS && !drain_dead ->
        STEP(seen = room);
        STEP(writers_waiting = true);
        if
#ifndef BREAK_ROOM_RECHECK
        :: head - tail < BLOCKS
#endif
        :: else ->
            STEP(bell++);
#ifdef BREAK_LIFE_CHECK
            room != seen
#else
            room != seen || drain_dead
#endif
        fi;
        seen = 0
    od;
gone:
    writers_left--
}

#define DRAIN_STEP(action) atomic { if :: action :: drain_dead = true; goto gone fi }

proctype drain()
{
    byte seen;

    do
    :: DRAIN_STEP(seen = bell);
        if
        :: head > tail ->
            DRAIN_STEP(tail++);
            DRAIN_STEP(if :: writers_waiting -> writers_waiting = false; room++ :: else fi)
        :: else ->
            DRAIN_STEP(drain_asleep = true);
            if
#ifndef BREAK_HEAD_RECHECK
            :: head > tail
#endif
            :: else ->
                if
                :: bell != seen
                /* With no writer left, a block may wait only if its writer died before ringing. */
                :: atomic { bell == seen && writers_left == 0 ->
                            assert(head == tail || head == unannounced); break }
                fi
            fi;
            DRAIN_STEP(drain_asleep = false)
        fi
    od;
gone:
    skip
}

init
{
    atomic { run writer(true); run writer(false); run drain() }
}
