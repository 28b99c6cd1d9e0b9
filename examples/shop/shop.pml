/* A shop with two doors and an electrified shutter, split among three suppliers.
   Each meets its own requirements, and yet the whole is unsafe. -D AMENDED adds the two amendments. */

#define DOORS 2

mtype = { lock, unlock, raise, lower, arm, disarm };
chan to_doors = [0] of { mtype, byte };
chan to_shutter = [0] of { mtype };

typedef Door { bool open; bool locked }
Door door[DOORS];
bool down, armed;

#define SECURE(d) (!door[d].open && door[d].locked)

/* Supplier A: the remote key asks for anything at any time. */
active proctype Key() {
    do
    :: to_doors!lock, 0
    :: to_doors!lock, 1
    :: to_doors!unlock, 0
    :: to_doors!unlock, 1
    :: to_shutter!raise
    :: to_shutter!lower
    :: to_shutter!arm
    :: to_shutter!disarm
    od
}

/* Supplier B: IF a door is closed THEN lock or unlock it on request. */
active proctype Doors() {
    mtype request;
    byte d;
    do
    :: atomic {
           to_doors?request, d ->
           if
           :: request == lock && !door[d].open -> door[d].locked = true
#ifdef AMENDED
           /* Amendment 1: unlock only when disarmed. */
           :: request == unlock && !door[d].open && !armed -> door[d].locked = false
#else
           :: request == unlock && !door[d].open -> door[d].locked = false
#endif
           :: else
           fi
       }
    od
}

/* Supplier C: move and disarm on request. IF all is shut and locked THEN arm on request. */
active proctype Shutter() {
    do
    :: atomic { to_shutter?lower -> down = true }
    :: atomic {
           to_shutter?raise ->
#ifdef AMENDED
           /* Amendment 2: raising also disarms. */
           armed = false;
#endif
           down = false
       }
    :: atomic { to_shutter?disarm -> armed = false }
    :: atomic {
           to_shutter?arm ->
           if
           :: down && SECURE(0) && SECURE(1) -> armed = true; printf("the shutter is live\n")
           :: else
           fi
       }
    od
}

/* Anybody can open or close a door that is not locked. */
active [DOORS] proctype Visitor() {
    do
    :: atomic { !door[_pid % DOORS].locked -> door[_pid % DOORS].open = !door[_pid % DOORS].open }
    od
}

ltl locked_when_armed { always (armed implies (door[0].locked && door[1].locked)) }
ltl down_when_armed { always (armed implies down) }
