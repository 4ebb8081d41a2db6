/*
 * One event's slot and bounds, as <sillage/mark.h> and src/probe/bounds.c specify them, on top of
 * gate.pml. Two threads share its site. One tracer has a filter that rejects the event, and another
 * then wants it. They publish in turn, or with TWO_OWNERS at the same time.
 * Each BREAK_ name removes one safeguard.
 */
#define NEWBORN 1
#define MARK 255

byte slot, gate = NEWBORN, changes = NEWBORN, last_token;
bool filters, wants, promised;

/* The site: its token, and whether the plan that goes with that keeps the event. */
byte site_token;
bool site_keeps;

/* Its bounds, which reject the event whenever they are valid. */
bool valid, being_written, spoilt;

inline publish(rule)
{
    rule = true;
    d_step { changes++; token = changes }
#ifdef BREAK_SLOT_ORDER
    gate = token;
    slot = token;
#else
    slot = token;
    gate = token;
#endif
    last_token = token
}

proctype tracer(bool has_filter; bool has_rule)
{
    byte token;

    if
    :: has_filter -> publish(filters)
    :: else
    fi;
    if
    :: has_rule -> publish(wants); promised = true
    :: else
    fi
}

inline update_bounds()
{
    atomic {
        if
#ifdef BREAK_SPOILING
        :: being_written -> goto noted
#else
        :: being_written -> spoilt = true; goto noted
#endif
        :: !being_written && keeps && !valid -> goto noted
        :: else -> valid = false; being_written = true
        fi
    }
#ifndef BREAK_GATE_CHECK
    is_current = gate == token;
#endif
    d_step {
        valid = !keeps && is_current && !spoilt;
        being_written = false;
        spoilt = false;
        is_current = true
    }
}

proctype thread(byte rounds)
{
    byte found, token;
    bool owed, is_on, keeps, is_current = true;

again:
    atomic {
        if
        :: rounds == 0 -> goto gone
        :: else -> rounds--; owed = promised; found = slot
        fi
    }
    atomic {
        if
        :: found == MARK -> goto done
        :: found != 0 && found == site_token -> keeps = site_keeps; goto on
        :: else
        fi
    }
    token = gate;
    atomic {
        if
        :: token == 0 -> goto done
        :: token != 0 && token == site_token -> keeps = site_keeps; goto on
        :: else
        fi
    }

    found = slot;
    d_step {
        if
#ifdef BREAK_SETTLING
        :: token == NEWBORN && found != 0 && found != MARK ->
#else
        :: token == NEWBORN && found != 0 && found == last_token ->
#endif
            gate = (gate == NEWBORN -> found : gate);
            token = gate
        :: else
        fi
    }
    d_step { keeps = wants; is_on = token != 0 && (wants || filters) }
    if
    :: is_on -> update_bounds()
    :: else ->
#ifdef BREAK_SWAP
        slot = MARK;
#else
        slot = (token != 0 && slot == found -> MARK : slot);
#endif
        atomic { gate = (gate == token -> 0 : gate); goto done }
    fi;
noted:
    atomic { site_token = token; site_keeps = keeps }
on:
    keeps = keeps && !valid;
done:
    /* A tracepoint that comes after the second tracer's `start` has returned is recorded. */
    atomic {
        assert(!owed || keeps);
        found = 0; token = 0; owed = false; is_on = false; keeps = false;
        goto again
    }
gone:
    skip
}

init
{
#ifdef TWO_OWNERS
    atomic { run tracer(true, false); run tracer(false, true); run thread(3) }
#else
    atomic { run tracer(true, true); run thread(2); run thread(1) }
#endif
}
