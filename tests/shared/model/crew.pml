/*
 * How a drain's leader and a helper share two rings, as docs/ring.md specifies it, while somebody
 * pauses them. What is atomic here is done under the crew's lock, but a search is not atomic
 * against writers. Each BREAK_ name removes one safeguard.
 */
#define RINGS 2
#define EACH (2 - ring)
#define NONE RINGS

byte head[RINGS], tail[RINGS];
bool is_taken[RINGS];
byte bell;
bool drain_asleep, is_locked, has_helper, is_called, is_resting;
byte pausers, turns;
byte writers_left = RINGS;

/* For the assertions alone. */
byte storing[RINGS];
bool is_paused;

#define LOCK_UNLESS_PAUSED atomic { !is_locked && pausers == 0 -> is_locked = true }

#ifdef BREAK_TURNS
#define HAS_WORK(ring) (head[ring] > tail[ring])
#else
#define HAS_WORK(ring) (head[ring] > tail[ring] && !is_taken[ring])
#endif

inline search(found)
{
    atomic { found = (HAS_WORK(0) -> 0 : NONE) };
    atomic { found = (found == NONE && HAS_WORK(1) -> 1 : found) }
}

inline take_turn(ring)
{
    atomic {
        if
        :: is_resting -> is_called = true
        :: !has_helper && HAS_WORK(1 - ring) -> has_helper = true
        :: skip
        fi;
        is_taken[ring] = true; turns++; is_locked = false
    };
    atomic { storing[ring]++; assert(storing[ring] == 1 && !is_paused) };
    atomic { storing[ring]--; tail[ring]++ };
    atomic { !is_locked -> is_taken[ring] = false; turns--; ring = NONE }
}

proctype writer(byte ring)
{
    do
    :: head[ring] == EACH -> break
    :: atomic { head[ring] < EACH -> head[ring]++ };
        if :: drain_asleep -> bell++ :: else fi
    od;
    writers_left--
}

proctype leader()
{
    byte seen, ring = NONE;

    do
    :: LOCK_UNLESS_PAUSED;
        seen = bell;
        search(ring);
        if
        :: ring == NONE -> drain_asleep = true; search(ring)
        :: else
        fi;
        if
        :: ring == NONE ->
            is_locked = false;
            if
            :: bell != seen
            :: atomic { bell == seen && writers_left == 0 && !has_helper ->
                        assert(head[0] == tail[0] && head[1] == tail[1]); break }
            fi;
            atomic { drain_asleep = false; seen = 0 }
        :: else -> atomic { drain_asleep = false; seen = 0 }; take_turn(ring)
        fi
    od
}

proctype helper()
{
    byte ring = NONE;

end:
    has_helper;
    do
    :: LOCK_UNLESS_PAUSED;
        search(ring);
        if
        :: ring == NONE ->
            atomic { is_resting = true; is_locked = false };
            /* It is called, or its time is up. */
            if
            :: atomic { is_called -> is_resting = false; is_called = false }
            :: atomic { is_resting = false; is_called = false; has_helper = false }; goto end
            fi
        :: else ->
            take_turn(ring);
            if
            :: skip
            /* The turn was slow. */
#ifdef BREAK_HANDOVER
            :: has_helper = false; goto end
#else
            :: atomic { bell++; has_helper = false }; goto end
#endif
            fi
        fi
    od
}

proctype pauser()
{
    atomic { !is_locked -> pausers++ };
#ifndef BREAK_PAUSE
    !is_locked && turns == 0;
#endif
    is_paused = true;
    atomic { !is_locked -> is_paused = false; pausers-- }
}

init
{
    atomic { run writer(0); run writer(1); run leader(); run helper(); run pauser() }
}
