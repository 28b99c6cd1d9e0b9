/* Go-back-N with a window of N frames, over buffered links that lose messages. */
#ifndef N
#define N 2
#endif
#define NUMBERS (N + 1)
#define COLOURS 3
#define DISTANCE(from, to) ((to + NUMBERS - from) % NUMBERS)

chan frames = [N] of { byte, byte };
chan receipts = [N] of { byte };

active proctype Sender() {
    byte oldest, oldest_colour, sent, wanted;
    xs frames;
    xr receipts;
    do
    :: sent < N ->
       frames!(oldest + sent) % NUMBERS, (oldest_colour + sent) % COLOURS;
       sent++
    :: receipts?wanted ->
       if
       :: DISTANCE(oldest, wanted) <= sent ->
          sent = sent - DISTANCE(oldest, wanted);
          oldest_colour = (oldest_colour + DISTANCE(oldest, wanted)) % COLOURS;
          oldest = wanted
       :: else
       fi
    :: timeout -> sent = 0
    od
}

active proctype Receiver() {
    byte wanted, wanted_colour, number, colour;
    xr frames;
    xs receipts;
    do
    :: frames?_, _   /* lost on the way */
    :: frames?number, colour ->
       if
       :: number == wanted ->
          assert(colour == wanted_colour);
          wanted = (wanted + 1) % NUMBERS;
          wanted_colour = (wanted_colour + 1) % COLOURS
       :: else
       fi;
       if
       :: receipts!wanted
       :: skip       /* the receipt is lost */
       fi
    od
}
