/* N tellers move money between a few accounts of a large ledger: a wide state, of which a step changes little. */
#ifndef N
#define N 2
#endif
#define ACCOUNTS 64
#define BUSY 4
#define SPREAD (ACCOUNTS / BUSY)
#define OPENING 2

typedef Account {
    int balance = OPENING;
    int ceiling = 2 * OPENING;
    bool locked
}
Account ledger[ACCOUNTS];

inline lock(account) {
    atomic { !ledger[account].locked -> ledger[account].locked = true }
}

active [N] proctype Teller() {
    byte low, high;
    do
    :: atomic {
           select (low : 0 .. BUSY - 2);
           low = low * SPREAD;
           high = low + SPREAD
       }
       lock(low);
       lock(high);
       if
       :: ledger[low].balance > 0 && ledger[high].balance < ledger[high].ceiling ->
          ledger[low].balance--;
          ledger[high].balance++
       :: ledger[high].balance > 0 && ledger[low].balance < ledger[low].ceiling ->
          ledger[high].balance--;
          ledger[low].balance++
       :: else
       fi;
       assert(ledger[low].balance >= 0 && ledger[high].balance <= ledger[high].ceiling);
       atomic {
           ledger[low].locked = false;
           ledger[high].locked = false;
           low = 0;
           high = 0
       }
    od
}
