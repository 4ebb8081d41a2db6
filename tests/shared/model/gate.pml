/*
 * The gate of one event, as src/shared/registry.h specifies it. A tracer starts and stops sessions while
 * two programs reach the tracepoint; with TWO_OWNERS it is the other way round. A program may be
 * killed at any step. So may the first tracer, whose successor publishes again.
 * Each BREAK_ name removes one safeguard.
 */
#define NEWBORN 1

byte gate = NEWBORN, changes = NEWBORN;
bool wants[2];

/* For the assertion alone: a `start` has returned and no `stop` has begun, and how often so. */
bool promised[2];
byte promises[2];

#define OWNER_STEP(action) atomic { if :: action :: me == 0 && !was_killed -> was_killed = true; goto publish fi }

proctype tracer(byte me; byte rounds)
{
    bool wanted, was_killed;
    byte token;

again:
    atomic {
        if
        :: rounds == 0 -> goto gone
        :: else -> rounds--; wanted = !wanted; promised[me] = false
        fi
    }
publish:
#ifndef BREAK_PUBLICATION_ORDER
    OWNER_STEP(wants[me] = wanted);
#endif
#ifdef BREAK_FRESH_TOKEN
    token = NEWBORN;
#else
    OWNER_STEP(changes++; token = changes);
#endif
    OWNER_STEP(gate = token; token = 0);
#ifdef BREAK_PUBLICATION_ORDER
    OWNER_STEP(wants[me] = wanted);
#endif
    atomic { promised[me] = wanted; promises[me]++; goto again }
gone:
    skip
}

/* Spin checks every prefix of a run, and nobody waits for a program, so a kill is any such prefix. */
#define STEP(action) d_step { action }
#define OWED(tracer) (owed[tracer] && promised[tracer] && promises[tracer] == owed[tracer])

proctype program(byte rounds; bool watched)
{
    byte site_token, token, owed[2];
    bool bound[2];

    do
    :: rounds == 0 -> break
    :: atomic {
            rounds > 0 -> rounds--;
            owed[0] = (watched && promised[0] -> promises[0] : 0);
            owed[1] = (watched && promised[1] -> promises[1] : 0)
        };
        STEP(token = gate);
        if
        :: token != 0 && token != site_token ->
            STEP(bound[0] = wants[0]);
            STEP(bound[1] = wants[1]);
            if
            :: bound[0] || bound[1] -> site_token = token
#ifdef BREAK_SWAP
            :: else -> STEP(gate = 0)
#else
            :: else -> STEP(gate = (gate == token -> 0 : gate))
#endif
            fi
        :: else
        fi;
        /* A tracepoint that lies wholly inside a session is recorded in it. */
        atomic {
            assert(!OWED(0) || (token != 0 && bound[0]));
            assert(!OWED(1) || (token != 0 && bound[1]));
            token = 0; owed[0] = 0; owed[1] = 0
        }
    od
}

init
{
#ifdef TWO_OWNERS
    atomic { run tracer(0, 2); run tracer(1, 1); run program(2, true) }
#else
    atomic { run tracer(0, 3); run program(2, true); run program(1, false) }
#endif
}
