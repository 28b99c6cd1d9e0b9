/* A hub drives the lamps and heaters of N rooms from a queue of sensor events. */
#ifndef N
#define N 1
#endif

mtype = { entered, left, opened, closed };
chan events = [3] of { mtype, byte };

typedef Room {
    bool occupied, window_open;   /* the world */
    bool aired;                   /* what the hub believes */
    bool lamp, heater
}
Room room[N];
bool settled = true;

inline report(event) {
    events!event, _pid;
    settled = false
}

active [N] proctype Sensors() {
    do
    :: atomic { nfull(events) && !room[_pid].occupied -> room[_pid].occupied = true; report(entered) }
    :: atomic { nfull(events) && room[_pid].occupied -> room[_pid].occupied = false; report(left) }
    :: atomic { nfull(events) && !room[_pid].window_open -> room[_pid].window_open = true; report(opened) }
    :: atomic { nfull(events) && room[_pid].window_open -> room[_pid].window_open = false; report(closed) }
    od
}

active proctype Hub() {
    mtype event;
    byte where;
    do
    :: events?event, where ->
       if
       :: event == entered -> assert(!room[where].lamp); room[where].lamp = true
       :: event == left -> room[where].lamp = false
       :: event == opened -> room[where].aired = true
       :: event == closed -> room[where].aired = false
       fi;
       room[where].heater = room[where].lamp && !room[where].aired;
       settled = len(events) == 0
    od
}

ltl no_heat_wasted { [] ((settled && room[0].heater) -> (room[0].occupied && !room[0].window_open)) }
