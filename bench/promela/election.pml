/* The Chang-Roberts election on a ring of N nodes, for every order of their ids. */
#ifndef N
#define N 3
#endif

mtype = { candidate, elected };
chan link[N] = [N] of { mtype, byte };
byte leaders;

proctype Node(chan inbox, outbox; byte id) {
    byte other;
    xr inbox;
    xs outbox;
    outbox!candidate, id;
    do
    :: inbox?candidate, other ->
       if
       :: other > id -> outbox!candidate, other
       :: other < id
       :: other == id ->
          leaders++;
          assert(leaders == 1 && id == N);
          outbox!elected, id
       fi
    :: inbox?elected, other ->
       assert(other == N);
       if
       :: other != id -> outbox!elected, other
       :: else
       fi;
       break
    od
}

init {
    byte seat, id;
    bool taken[N + 1];
    atomic {
        /* Rotations of a ring are alike, so the highest id sits first. */
        run Node(link[0], link[1], N);
        for (seat : 1 .. N - 1) {
            id = 1;
            do
            :: id < N - 1 -> id++
            :: !taken[id] -> break
            :: id == N - 1 && taken[id] ->
               do
               :: taken[id] -> id--
               :: else -> break
               od;
               break
            od;
            taken[id] = true;
            run Node(link[seat], link[(seat + 1) % N], id)
        }
    }
}
