/* N counters that go round: steps so cheap that the table of states is nearly all the work. */
#ifndef N
#define N 3
#endif

active [N] proctype Counter() {
    byte count;
    do
    :: count = (count + 1) & 3
    od
}
