/*
 * The lock, readers, pins and recovery of one tenant, under every interleaving.
 *
 * There are two keys. An attached writer and the server each commit a new value to both, and then
 * reclaim; the attached writer may abandon its commit instead. An attached reader reads both keys
 * in one snapshot, pins one, and uses it after the snapshot. Either client, or both, may die
 * between any two accesses to shared memory. Each d_step makes at most one access that a process
 * without the lock can observe, or is a step of the undo log that no reader can see.
 */

#define KEYS 2
#define NONE 0

/* Owners. An owner's name is also the value that it writes. */
#define FIRST 1
#define WRITER 2
#define SERVER 3
#define READER 4

/* Each owner writes records of its own, so a freed record is never used again. */
#define RECORDS 7
#define record_of(owner, key) (((owner) - 1) * KEYS + (key) + 1)
#define value_of(record) (((record) - 1) / KEYS + 1)
#define key_of(record) (((record) - 1) % KEYS)

#define FREE 0
#define USED 1
#define HELD 2

byte clock, lock;
byte newest[KEYS];
byte status[RECORDS], version[RECORDS], previous[RECORDS];

/* What the undo log would free: the record of a step that has not finished. */
byte unfinished;

/* The feed. An item is a Write, or an UndoWrite once `undone` is set. */
byte item[4], head, tail;
/* FEED_COMMITTED, which a death just after the commit point leaves behind the clock. */
byte committed;
bool undone[4];

byte slot_owner, slot_version;
byte pin_owner, pin_record;

bool dead[5];
byte running = 5;

/* For the checks only: the value that both keys have in each version. */
byte history[4];

/* The properties. Spin adds one of its own: that no process waits for ever. */
#define reads_no_freed_record(record) assert(status[record] != FREE)
#define reads_its_snapshot(record) assert(value_of(record) == history[snapshot])
#define pin_keeps_alive(record) assert(status[record] != FREE)
#define frees_once(record) assert(status[record] == USED)
#define keeps_last_commit(record) assert(status[record] == USED && value_of(record) == history[clock])
#define leaks_nothing(count) assert(count == 0)

/* Timeline::try_lock, tried until it succeeds. */
inline take_lock(owner) {
  d_step { lock == NONE -> lock = owner }
}

/* Timeline::commit */
inline commit(value) {
  d_step { history[clock + 1] = value; clock++ }
}

/* Writer::commit */
inline commit_and_note(value) {
  commit(value);
  committed = tail
}

/* Writer::write */
inline write(owner, key) {
  d_step {
    unfinished = record_of(owner, key);
    status[unfinished] = USED; version[unfinished] = clock + 1; previous[unfinished] = newest[key]
  }
  d_step { item[tail] = record_of(owner, key); tail++; unfinished = NONE }
  newest[key] = record_of(owner, key);
}

/* Arena::repair_step */
inline repair_step() {
  d_step { status[unfinished] = FREE; unfinished = NONE }
}

/* Writer::abandon */
inline abandon() {
  cursor = committed;
  do
  :: d_step {
       cursor < tail && version[item[cursor]] > clock;
       if
       :: !undone[cursor] && newest[key_of(item[cursor])] == item[cursor] ->
            newest[key_of(item[cursor])] = previous[item[cursor]]
       :: else
       fi
     }
     d_step { undone[cursor] = true; cursor++ }
  :: d_step { cursor < tail && version[item[cursor]] <= clock; cursor++ }
  :: d_step { cursor == tail; cursor = 0 } break
  od;
  if
  :: committed < tail -> commit_and_note(history[clock])
  :: else
  fi
}

/* Timeline::horizon. The clock stands still under the lock. */
inline read_horizon() {
  horizon = (slot_owner != NONE && slot_version < clock -> slot_version : clock)
}

/* Arena::pinned */
inline read_pins() {
  pinned = pin_record
}

/* Writer::reclaim, and then Arena::sweep_orphans. */
inline reclaim() {
  read_horizon(); read_pins();
  do
  :: d_step {
       head < tail && version[item[head]] <= horizon;
       cursor = (undone[head] -> item[head] : previous[item[head]]);
       frees_once(cursor);
       status[cursor] = (cursor == pinned -> HELD : FREE);
       head++; cursor = 0
     }
  :: else -> break
  od;
  atomic { horizon = 0; read_pins() }
  d_step {
    for (cursor : 1 .. RECORDS - 1) {
      status[cursor] = (status[cursor] == HELD && cursor != pinned -> FREE : status[cursor])
    }
    cursor = 0; pinned = NONE
  }
}

proctype writer() {
  byte cursor, horizon, pinned;
  {
    take_lock(WRITER);
    write(WRITER, 0);
    write(WRITER, 1);
    if
    :: commit_and_note(WRITER)
    :: abandon()
    fi;
    reclaim();
    lock = NONE
  } unless { dead[WRITER] };
  d_step { cursor = 0; horizon = 0; pinned = NONE; running-- }
}

proctype server() {
  byte cursor, horizon, pinned;
  take_lock(SERVER);
  write(SERVER, 0);
  write(SERVER, 1);
  commit_and_note(SERVER);
  reclaim();
  d_step { lock = NONE; running-- }
}

/* Transaction::get */
inline get(key) {
  record = newest[key];
  do
  :: d_step { status[record] == FREE || version[record] > snapshot;
              reads_no_freed_record(record); record = previous[record] }
  :: else -> break
  od;
  atomic {
    reads_no_freed_record(record);
    reads_its_snapshot(record)
  }
}

proctype reader() {
  byte snapshot, record, view;
  {
    /* Timeline::enter, Timeline::moment and Timeline::advance */
    snapshot = clock;
    d_step { slot_owner = READER; slot_version = snapshot }
    snapshot = clock; /* The second read. */
    slot_version = snapshot;
    get(0);
    get(1);
    d_step { view = record; record = NONE; snapshot = 0 }
    d_step { pin_owner = READER; pin_record = view }
    d_step { slot_owner = NONE; slot_version = 0 }
    pin_keeps_alive(view);
    d_step { pin_owner = NONE; pin_record = NONE }
  } unless { dead[READER] };
  d_step { snapshot = 0; record = NONE; view = NONE; running-- }
}

/* Transaction::recover_from, however long the server takes to notice the death. */
inline recover(owner) {
  d_step { slot_owner = (slot_owner == owner -> NONE : slot_owner) }
  if
  :: d_step { lock == owner -> lock = SERVER }
     repair_step();
     abandon();
     lock = NONE
  :: else
  fi;
  atomic { if :: pin_owner == owner -> pin_owner = NONE; pin_record = NONE :: else fi }
}

/* Each client dies in the end, since one that exits is treated like one that crashed. */
proctype watcher(byte client) {
  byte cursor;
  dead[client] = true;
  recover(client);
  running--
}

init {
  byte cursor, horizon, pinned, leaked;
  atomic {
    for (cursor : 0 .. KEYS - 1) {
      newest[cursor] = record_of(FIRST, cursor);
      status[newest[cursor]] = USED
    }
    cursor = 0; history[0] = FIRST;
    run writer(); run server(); run reader(); run watcher(WRITER); run watcher(READER)
  }
  /* Once all is quiet, one round of upkeep leaves the last commit's records and nothing else. */
  atomic {
    running == 0;
    take_lock(SERVER);
    reclaim();
    for (cursor : 1 .. RECORDS - 1) {
      if
      :: newest[key_of(cursor)] == cursor ->
           keeps_last_commit(cursor)
      :: else -> leaked = leaked + (status[cursor] != FREE)
      fi
    }
    leaks_nothing(leaked)
  }
}
