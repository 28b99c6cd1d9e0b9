/* A ticket lock for N clients. A client that wants the lock gets it, but only under weak fairness. */
#ifndef N
#define N 2
#endif

byte next_ticket, serving, inside;
bool wants[N];

active [N] proctype Client() {
    byte ticket;
    do
    :: wants[_pid] = true;
       atomic {
           ticket = next_ticket;
           next_ticket = (next_ticket + 1) % N
       }
       serving == ticket;
       inside++;
       assert(inside == 1);
       wants[_pid] = false;
       inside--;
       serving = (serving + 1) % N
    od
}

ltl served { [] (wants[0] -> <> (!wants[0])) }
