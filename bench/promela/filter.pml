/* Peterson's filter lock for N processes: shared variables only, and a small state. */
#ifndef N
#define N 3
#endif

byte level[N];
byte last_to_arrive[N];
byte inside;

active [N] proctype Contender() {
    byte stage, rival;
    do
    :: for (stage : 1 .. N - 1) {
           level[_pid] = stage;
           last_to_arrive[stage] = _pid;
           for (rival : 0 .. N - 1) {
               rival == _pid || level[rival] < stage || last_to_arrive[stage] != _pid
           }
       }
       inside++;
       assert(inside == 1);
       inside--;
       level[_pid] = 0
    od
}

ltl exclusive { [] (inside <= 1) }
