/* Dijkstra's self-stabilising ring of N machines: from any start, one token remains. No fairness is needed. */
#ifndef N
#define N 3
#endif
#define HAS_TOKEN(i) ((i == 0) == (counter[i] == counter[(i + N - 1) % N]))

byte counter[N];
byte tokens;

inline count_tokens() {
    tokens = 0;
    for (other : 0 .. N - 1) {
        tokens = tokens + HAS_TOKEN(other)
    }
    other = 0
}

proctype Machine(byte place) {
    byte other;
    do
    :: d_step {
           HAS_TOKEN(place) ->
           counter[place] = (place == 0 -> (counter[0] + 1) % N : counter[place - 1]);
           count_tokens()
       }
    od
}

init {
    byte other, value;
    atomic {
        for (other : 0 .. N - 1) {
            select (value : 0 .. N - 1);
            counter[other] = value;
            run Machine(other)
        }
        value = 0;
        count_tokens()
    }
}

ltl settles { <> [] (tokens == 1) }
