// The undo log of crates/arena/src/step.rs, for logs and steps of any length.
//
// A process makes `storesLeft` more stores and is then dead, so that its later stores are lost.
// Nothing is assumed about that number, so what is proved holds for a death at any store.
// `AllOrNothing`, at the end, is the theorem.

datatype Entry = Entry(offset: int, before: int)
datatype Publication = Publication(start: int, words: int, value: int)

// What a process that dies leaves behind. The two counts are the halves of LOG_STATE. Beyond them
// the logs hold anything at all.
datatype Memory = Memory(
  words: map<int, int>,
  undo: seq<Entry>,
  redo: seq<Publication>,
  undoCount: nat,
  redoCount: nat)

function method Load(words: map<int, int>, offset: int): int {
  if offset in words then words[offset] else 0
}

predicate InBounds(memory: Memory) {
  memory.undoCount <= |memory.undo| && memory.redoCount <= |memory.redo|
}

predicate Idle(memory: Memory) {
  memory.undoCount == 0 && memory.redoCount == 0
}

predicate Covers(publication: Publication, offset: int) {
  publication.start <= offset < publication.start + publication.words
}

// What the word at `offset`, now `value`, is once `log` has been undone from its end.
function Undone(log: seq<Entry>, offset: int, value: int): int {
  if log == [] then value
  else
    var last := log[|log| - 1];
    Undone(log[..|log| - 1], offset, if last.offset == offset then last.before else value)
}

// What it is once the publications in `log` have been made.
function Redone(log: seq<Publication>, offset: int, value: int): int {
  if log == [] then value
  else if Covers(log[|log| - 1], offset) then log[|log| - 1].value
  else Redone(log[..|log| - 1], offset, value)
}

// What a repair would make of a word.
function Repaired(memory: Memory, offset: int): int
  requires InBounds(memory)
{
  var undone := Undone(memory.undo[..memory.undoCount], offset, Load(memory.words, offset));
  Redone(memory.redo[..memory.redoCount], offset, undone)
}

predicate SameWhenRepaired(left: Memory, right: Memory) {
  InBounds(left) && InBounds(right) && |left.undo| == |right.undo| && |left.redo| == |right.redo|
  && forall offset :: Repaired(left, offset) == Repaired(right, offset)
}

lemma UndoForgets(log: seq<Entry>, index: nat, left: int, right: int)
  requires index < |log|
  ensures Undone(log, log[index].offset, left) == Undone(log, log[index].offset, right)
{
  if index < |log| - 1 && log[|log| - 1].offset != log[index].offset {
    UndoForgets(log[..|log| - 1], index, left, right);
  }
}

lemma RedoForgets(log: seq<Publication>, index: nat, offset: int, left: int, right: int)
  requires index < |log| && Covers(log[index], offset)
  ensures Redone(log, offset, left) == Redone(log, offset, right)
{
  if !Covers(log[|log| - 1], offset) {
    RedoForgets(log[..|log| - 1], index, offset, left, right);
  }
}

// What a step is asked to do. `Fill` is a write to memory that the step has allocated.
datatype Action = Set(offset: int, value: int) | Fill(at: int, content: int) | Publish(publication: Publication)

// The words once the sets and fills of `actions` have been made.
function Written(words: map<int, int>, actions: seq<Action>): map<int, int> {
  if actions == [] then words
  else
    var earlier := Written(words, actions[..|actions| - 1]);
    match actions[|actions| - 1]
    case Set(offset, value) => earlier[offset := value]
    case Fill(offset, value) => earlier[offset := value]
    case Publish(_) => earlier
}

function Publications(actions: seq<Action>): seq<Publication> {
  if actions == [] then []
  else
    var last := actions[|actions| - 1];
    Publications(actions[..|actions| - 1]) + if last.Publish? then [last.publication] else []
}

// The offset of each set, in order.
function Sets(actions: seq<Action>): seq<int> {
  if actions == [] then []
  else
    var last := actions[|actions| - 1];
    Sets(actions[..|actions| - 1]) + if last.Set? then [last.offset] else []
}

// The words that are filled without having been set first. No undo brings them back.
function Spoiled(actions: seq<Action>): set<int> {
  if actions == [] then {}
  else
    var earlier, last := actions[..|actions| - 1], actions[|actions| - 1];
    Spoiled(earlier) + if last.Fill? && last.at !in Sets(earlier) then {last.at} else {}
}

class Process {
  var memory: Memory
  var storesLeft: nat
  // Whether a store has been lost.
  var dead: bool
  // The fields of `Step`, which die with the process.
  var undoEntries: nat
  var redoEntries: nat

  constructor(found: Memory, stores: nat)
    ensures memory == found && storesLeft == stores && !dead && undoEntries == redoEntries == 0
  {
    memory, storesLeft, dead, undoEntries, redoEntries := found, stores, false, 0, 0;
  }

  // One store. Every caller passes a `next` that differs from `memory` in one word.
  method Store(next: Memory)
    modifies this`memory, this`storesLeft, this`dead
    ensures dead == (old(dead) || old(storesLeft) == 0)
    ensures memory == if dead then old(memory) else next
  {
    if dead || storesLeft == 0 {
      dead := true;
    } else {
      memory, storesLeft := next, storesLeft - 1;
    }
  }

  predicate InStep()
    reads this
  {
    memory.undoCount == undoEntries <= |memory.undo| && memory.redoCount == 0
    && redoEntries <= |memory.redo|
  }

  // Step::set
  method SetWord(offset: int, value: int)
    requires !dead && InStep() && undoEntries < |memory.undo|
    modifies this
    ensures SameWhenRepaired(memory, old(memory)) // A set can always be undone.
    ensures memory.redo == old(memory.redo) && redoEntries == old(redoEntries)
    ensures dead ==> memory.words == old(memory.words)
    ensures !dead ==> InStep() && memory.words == old(memory.words)[offset := value]
    ensures !dead ==> memory.undo[..undoEntries]
      == old(memory.undo[..undoEntries] + [Entry(offset, Load(memory.words, offset))])
  {
    var index, before := undoEntries, Load(memory.words, offset);
    Store(memory.(undo := memory.undo[index := memory.undo[index].(offset := offset)]));
    Store(memory.(undo := memory.undo[index := memory.undo[index].(before := before)]));
    undoEntries := undoEntries + 1;
    Store(memory.(undoCount := undoEntries));
    Store(memory.(words := memory.words[offset := value]));

    assert memory.undo[..index] == old(memory.undo)[..index] == memory.undo[..index + 1][..index];
  }

  // Step::fill_word, and each word of Step::fill_bytes
  method FillWord(offset: int, value: int)
    requires !dead && InStep()
    modifies this`memory, this`storesLeft, this`dead
    ensures memory == if dead then old(memory) else old(memory.(words := memory.words[offset := value]))
    ensures forall other :: other != offset ==> Repaired(memory, other) == old(Repaired(memory, other))
    ensures (exists index :: 0 <= index < undoEntries && memory.undo[index].offset == offset)
      ==> Repaired(memory, offset) == old(Repaired(memory, offset))
  {
    ghost var log, before := memory.undo[..undoEntries], Load(memory.words, offset);
    Store(memory.(words := memory.words[offset := value]));

    if index :| 0 <= index < undoEntries && memory.undo[index].offset == offset {
      UndoForgets(log, index, before, value);
    }
  }

  // Step::publish
  method PublishWords(it: Publication)
    requires !dead && InStep() && redoEntries < |memory.redo|
    modifies this
    ensures SameWhenRepaired(memory, old(memory))
    ensures memory.words == old(memory.words) // Readers see nothing yet.
    ensures memory.undo == old(memory.undo) && undoEntries == old(undoEntries) && InStep()
    ensures !dead ==> memory.redo[..redoEntries] == old(memory.redo[..redoEntries]) + [it]
  {
    var index := redoEntries;
    Store(memory.(redo := memory.redo[index := memory.redo[index].(start := it.start)]));
    Store(memory.(redo := memory.redo[index := memory.redo[index].(words := it.words)]));
    Store(memory.(redo := memory.redo[index := memory.redo[index].(value := it.value)]));
    redoEntries := redoEntries + 1;

    assert memory.redo[..0] == old(memory.redo)[..0];
  }

  // Step::finish. The step is permanent if its first store is made.
  method Finish() returns (ghost finished: bool)
    requires !dead && InStep()
    modifies this
    ensures InBounds(memory) && (!dead ==> finished && Idle(memory))
    ensures !finished ==> memory == old(memory)
    ensures finished ==> forall offset :: Repaired(memory, offset) // A finished step is whole.
      == old(Redone(memory.redo[..redoEntries], offset, Load(memory.words, offset)))
  {
    Store(memory.(undoCount := 0, redoCount := redoEntries));
    finished := !dead;
    if redoEntries > 0 {
      ReplayLog();
    }
  }

  // Arena::replay_log, which is also Arena::repair_step and the drop of a Step
  method ReplayLog()
    requires InBounds(memory)
    modifies this`memory, this`storesLeft, this`dead
    ensures SameWhenRepaired(memory, old(memory)) // A repair can always be repeated.
    ensures !dead ==> Idle(memory)
    ensures old(dead) ==> dead && memory == old(memory)
  {
    ReplayUndo();
    ReplayRedo();
    Store(memory.(undoCount := 0, redoCount := 0));
  }

  // Only words have changed since `earlier`, and only words that a repair writes anyway.
  predicate Replaying(earlier: Memory)
    reads this`memory
  {
    memory == earlier.(words := memory.words) && SameWhenRepaired(memory, earlier)
  }

  method ReplayUndo()
    requires InBounds(memory)
    modifies this`memory, this`storesLeft, this`dead
    ensures Replaying(old(memory)) && (old(dead) ==> dead && memory == old(memory))
    ensures !dead ==> forall offset :: Load(memory.words, offset)
      == old(Undone(memory.undo[..memory.undoCount], offset, Load(memory.words, offset)))
  {
    var log := memory.undo[..memory.undoCount];
    var left := |log|;
    assert log[..left] == log;
    while left > 0
      invariant 0 <= left <= |log| && Replaying(old(memory))
      invariant old(dead) ==> dead && memory == old(memory)
      invariant !dead ==> forall offset :: // The oldest entry has the last word.
        Undone(log[..left], offset, Load(memory.words, offset))
        == Undone(log, offset, Load(old(memory.words), offset))
    {
      left := left - 1;
      var index := left;
      var entry := log[index];
      UndoForgets(log, index, Load(memory.words, entry.offset), entry.before);
      assert log[..left + 1][..left] == log[..left];
      ghost var earlier := memory;
      Store(memory.(words := memory.words[entry.offset := entry.before]));

      assert forall offset :: Repaired(memory, offset) == Repaired(earlier, offset);
    }
  }

  method ReplayRedo()
    requires InBounds(memory)
    modifies this`memory, this`storesLeft, this`dead
    ensures Replaying(old(memory)) && (old(dead) ==> dead && memory == old(memory))
    ensures !dead ==> forall offset :: Load(memory.words, offset)
      == old(Redone(memory.redo[..memory.redoCount], offset, Load(memory.words, offset)))
  {
    var log := memory.redo[..memory.redoCount];
    var index := 0;
    while index < |log|
      invariant 0 <= index <= |log| && Replaying(old(memory))
      invariant old(dead) ==> dead && memory == old(memory)
      invariant !dead ==> forall offset :: Load(memory.words, offset)
        == Redone(log[..index], offset, Load(old(memory.words), offset))
    {
      ReplayPublication(index);
      assert log[..index + 1][..index] == log[..index];
      index := index + 1;
    }
    assert log[..index] == log;
  }

  method ReplayPublication(index: nat)
    requires InBounds(memory) && index < memory.redoCount
    modifies this`memory, this`storesLeft, this`dead
    ensures Replaying(old(memory)) && (old(dead) ==> dead && memory == old(memory))
    ensures !dead ==> forall offset :: Load(memory.words, offset)
      == if Covers(memory.redo[index], offset) then memory.redo[index].value
         else Load(old(memory.words), offset)
  {
    var it, word := memory.redo[index], 0;
    while word < it.words
      invariant (word == 0 || 0 < word <= it.words) && Replaying(old(memory))
      invariant old(dead) ==> dead && memory == old(memory)
      invariant !dead ==> forall offset :: Load(memory.words, offset)
        == if it.start <= offset < it.start + word then it.value else Load(old(memory.words), offset)
    {
      var at := it.start + word;
      ghost var earlier, undo := memory, memory.undo[..memory.undoCount];
      RedoForgets(memory.redo[..memory.redoCount], index, at,
        Undone(undo, at, Load(memory.words, at)), Undone(undo, at, it.value));
      Store(memory.(words := memory.words[at := it.value]));
      word := word + 1;

      assert forall offset :: offset != at ==> Load(memory.words, offset) == Load(earlier.words, offset);
      assert forall offset :: Repaired(memory, offset) == Repaired(earlier, offset);
    }
  }

  // The step so far is `done`, and both logs say so.
  predicate HasDone(start: Memory, done: seq<Action>)
    reads this
  {
    InStep() && |memory.undo| == |start.undo| && |memory.redo| == |start.redo|
    && memory.words == Written(start.words, done)
    && memory.redo[..redoEntries] == Publications(done)
    && undoEntries == |Sets(done)|
    && forall index :: 0 <= index < undoEntries ==> memory.undo[index].offset == Sets(done)[index]
  }

  predicate CanReturnTo(start: Memory, done: seq<Action>)
    reads this
  {
    InBounds(memory)
    && forall offset :: offset !in Spoiled(done) ==> Repaired(memory, offset) == Load(start.words, offset)
  }

  method Act(ghost start: Memory, ghost done: seq<Action>, action: Action)
    requires !dead && HasDone(start, done) && CanReturnTo(start, done) && Fits(done + [action], start)
    modifies this
    ensures CanReturnTo(start, done + [action]) && (!dead ==> HasDone(start, done + [action]))
  {
    assert (done + [action])[..|done|] == done;
    match action
    case Set(offset, value) =>
      SetWord(offset, value);
      assert !dead ==> forall index :: 0 <= index < undoEntries
        ==> memory.undo[index] == memory.undo[..undoEntries][index];
    case Fill(offset, value) => FillWord(offset, value);
    case Publish(publication) => PublishWords(publication);
  }
}

// Whether the logs have room for a step. crates/arena/tests/log_bounds shows this of the real ones.
predicate Fits(actions: seq<Action>, memory: Memory) {
  |Sets(actions)| <= |memory.undo| && |Publications(actions)| <= |memory.redo|
}

lemma PrefixIsSmaller(actions: seq<Action>, count: nat)
  requires count <= |actions|
  ensures |Sets(actions[..count])| <= |Sets(actions)|
  ensures |Publications(actions[..count])| <= |Publications(actions)|
  ensures Spoiled(actions[..count]) <= Spoiled(actions)
{
  if count == |actions| {
    assert actions[..count] == actions;
  } else {
    assert actions[..|actions| - 1][..count] == actions[..count];
    PrefixIsSmaller(actions[..|actions| - 1], count);
  }
}

// One process makes a step, and finishes it or drops it, unless it dies first.
method RunStep(start: Memory, actions: seq<Action>, finishes: bool, stores: nat)
  returns (left: Memory, died: bool, ghost finished: bool)
  requires Idle(start) && Fits(actions, start)
  ensures InBounds(left) && (!died ==> Idle(left) && finished == finishes)
  ensures finished ==> forall offset :: Repaired(left, offset) == Whole(start, actions, offset)
  ensures !finished ==> forall offset :: offset !in Spoiled(actions)
    ==> Repaired(left, offset) == Load(start.words, offset)
{
  var process := new Process(start, stores);
  var count := 0;
  while count < |actions| && !process.dead
    invariant 0 <= count <= |actions| && process.CanReturnTo(start, actions[..count])
    invariant !process.dead ==> process.HasDone(start, actions[..count])
    decreases |actions| - count
  {
    PrefixIsSmaller(actions, count + 1);
    assert actions[..count + 1] == actions[..count] + [actions[count]];
    process.Act(start, actions[..count], actions[count]);
    count := count + 1;
  }
  PrefixIsSmaller(actions, count);
  assert !process.dead ==> actions[..count] == actions;
  if finishes && !process.dead {
    finished := process.Finish();
  } else {
    finished := false;
    process.ReplayLog();
  }
  left, died := process.memory, process.dead;
}

// A word after the whole step.
function Whole(start: Memory, actions: seq<Action>, offset: int): int {
  Redone(Publications(actions), offset, Load(Written(start.words, actions), offset))
}

// A step is run by a process that may die at any store. Any number of processes then repair it,
// each of which may die at any store. As soon as one of them has lived to its end, the log is idle
// and memory holds either the whole step or, outside the memory that it allocated, none of it.
method AllOrNothing(start: Memory, actions: seq<Action>, finishes: bool, stores: nat, repairs: seq<nat>)
  returns (end: Memory, survived: bool, ghost finished: bool)
  requires Idle(start) && Fits(actions, start)
  ensures survived ==> Idle(end)
  ensures survived && finished ==> forall offset :: Load(end.words, offset) == Whole(start, actions, offset)
  ensures survived && !finished ==> forall offset :: offset !in Spoiled(actions)
    ==> Load(end.words, offset) == Load(start.words, offset)
{
  var died;
  end, died, finished := RunStep(start, actions, finishes, stores);
  ghost var left := end;
  var count := 0;
  while died && count < |repairs|
    invariant SameWhenRepaired(end, left) && (!died ==> Idle(end))
    decreases |repairs| - count
  {
    var repairer := new Process(end, repairs[count]);
    repairer.ReplayLog();
    end, died, count := repairer.memory, repairer.dead, count + 1;
  }
  survived := !died;
  assert survived ==> forall offset :: Load(end.words, offset) == Repaired(end, offset);
}
