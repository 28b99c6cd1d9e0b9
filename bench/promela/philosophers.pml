/* N philosophers whose forks are processes: nearly every step is a rendezvous. */
#ifndef N
#define N 3
#endif

mtype = { lift, drop };
chan fork[N] = [0] of { mtype, byte };

active [N] proctype Philosopher() {
    /* Everyone lifts the lower-numbered fork first, so nobody waits in a circle. */
    byte first = (_pid == N - 1 -> 0 : _pid);
    byte second = (_pid == N - 1 -> _pid : _pid + 1);
    do
    :: fork[first]!lift, _pid;
       fork[second]!lift, _pid;
       fork[first]!drop, _pid;
       fork[second]!drop, _pid
    od
}

active [N] proctype Fork() {
    byte holder, returner;
    do
    :: fork[_pid - N]?lift, holder;
       atomic {
           fork[_pid - N]?drop, returner;
           assert(returner == holder);
           holder = 0;
           returner = 0
       }
    od
}
