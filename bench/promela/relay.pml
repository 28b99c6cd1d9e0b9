/* Sensor readings pass from node to node over N buffered links. A node may drop one, and then says so in the next. */
#ifndef N
#define N 2
#endif
#ifndef NUMBERS
#define NUMBERS 4
#endif
#ifndef DEPTH
#define DEPTH 2
#endif

typedef Reading {
    int millidegrees;
    short sequence;
    bool follows_gap
}
chan link[N] = [DEPTH] of { Reading };

active proctype Sensor() {
    Reading reading;
    do
    :: if
       :: reading.millidegrees = 18000
       :: reading.millidegrees = 21500
       fi;
       link[0]!reading;
       reading.sequence = (reading.sequence + 1) % NUMBERS
    od
}

active [N] proctype Node() {
    Reading reading;
    short expected;
    bool has_dropped;
    do
    :: atomic {
           link[_pid - 1]?reading;
           assert(reading.follows_gap || reading.sequence == expected);
           expected = (reading.sequence + 1) % NUMBERS;
           reading.follows_gap = reading.follows_gap || has_dropped
       }
       if
       :: _pid < N -> link[_pid % N]!reading; has_dropped = false
       :: has_dropped = true
       fi
    od
}
