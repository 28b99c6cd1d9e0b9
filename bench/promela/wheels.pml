/* Three wheels of N teeth: the search for a fair cycle meets a chain of large components. */
#ifndef N
#define N 5
#endif

short tooth[3];

active [3] proctype Wheel() {
    do
    :: tooth[_pid] = (tooth[_pid] + 1) % N
    od
}

ltl comes_round { [] (tooth[0] + tooth[1] + tooth[2] > 3 -> <> (tooth[0] == 0)) }
