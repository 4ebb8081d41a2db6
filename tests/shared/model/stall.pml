/*
 * When writers give up on a drain that makes no progress, as docs/ring.md specifies it. The drain
 * may get stuck and move again, and the whole job may be suspended. Time passes in ticks, and a
 * drain that can run does so within one. Each BREAK_ name removes one safeguard.
 */
#define LIMIT 3
#define LAST_TICK 6
#define NONE 255

byte now, drain_progress, stalled_progress = NONE;
bool has_room, is_stuck, is_suspended;

/* What really happened since the drain's last progress, for the assertions alone. */
byte stuck_ticks;
bool has_given_up;

proctype writer()
{
    byte seen = NONE, stalled, slept_at;

end:
    do
    :: atomic { !is_suspended && has_room -> has_room = false; seen = NONE; stalled = 0 }
    :: atomic { !is_suspended && !has_room ->
        if
        :: seen != drain_progress -> seen = drain_progress; stalled = 0
        :: else
        fi;
#ifdef BREAK_OWN_TIME
        stalled = now - drain_progress;
#endif
        if
#ifdef BREAK_RECOVERY
        :: stalled_progress != NONE || stalled >= LIMIT ->
#elif defined(BREAK_MARK)
        :: stalled >= LIMIT ->
#else
        :: stalled_progress == drain_progress || stalled >= LIMIT ->
#endif
            /* A sleep across the one suspension counts as a tick, though nothing was stuck. */
            assert(stuck_ticks >= LIMIT - 1);
            stalled_progress = drain_progress;
            has_given_up = true;
            seen = NONE;
            stalled = 0
        :: else ->
            assert(!has_given_up);
            slept_at = now;
end_asleep:
            !is_suspended && (now > slept_at || has_room);
#ifdef BREAK_SLEEP_CAP
            stalled = stalled + now - slept_at;
#else
            stalled = stalled + (now > slept_at);
#endif
            slept_at = 0
        fi }
    od
}

proctype surroundings()
{
    bool was_suspended;

    do
    :: atomic { !is_stuck && !is_suspended && drain_progress != now ->
                has_room = true; drain_progress = now; stuck_ticks = 0; has_given_up = false }
    :: atomic { now < LAST_TICK && (is_stuck || is_suspended || drain_progress == now) ->
                now++; stuck_ticks = stuck_ticks + !is_suspended }
#ifdef BREAK_OLDEST_TURN
    /* Another of the drain's threads tells of its own progress, while one is stuck. */
    :: atomic { is_stuck && !is_suspended -> drain_progress = now }
#endif
    :: is_stuck = !is_stuck
    :: atomic { !was_suspended -> is_suspended = true; was_suspended = true }
    :: is_suspended = false
    :: break
    od
}

init
{
    atomic { run writer(); run writer(); run surroundings() }
}
