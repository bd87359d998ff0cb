//! The rows of the list commands.

use hither_store::Kind::List;

use crate::{
    handlers::collections::{
        End::{Back, Front},
        list, members, pops, search,
    },
    keys::*,
};

super::declare::data_commands! {
    /// A command on lists.
    ListCommand as DataCommand::List;

    List {
        LPush "lpush" -3 [READ WRITE GROWS FAST] [key(1, EXTENDS)] => inline(list::push, Front),
            "key element [element ...]", "Adds elements at the left, one after another, and returns the length.";
        RPush "rpush" -3 [READ WRITE GROWS FAST] [key(1, EXTENDS)] => inline(list::push, Back),
            "key element [element ...]", "Adds elements at the right and returns the length.";
        LPushX "lpushx" -3 [READ WRITE GROWS FAST] [key(1, EXTENDS)] => boxed(list::push_if_present, Front),
            "key element [element ...]", "Like LPUSH, if the list exists.";
        RPushX "rpushx" -3 [READ WRITE GROWS FAST] [key(1, EXTENDS)] => boxed(list::push_if_present, Back),
            "key element [element ...]", "Like RPUSH, if the list exists.";
        LPop "lpop" -2 [READ WRITE FAST] [key(1, TAKES)] => inline(pops::pop_list, Front),
            "key [count]", "Removes and returns the leftmost element, or up to count of them.";
        RPop "rpop" -2 [READ WRITE FAST] [key(1, TAKES)] => inline(pops::pop_list, Back),
            "key [count]", "Removes and returns the rightmost element, or up to count of them.";
        LMPop "lmpop" -4 [READ WRITE] [counted(1, TAKES)] => boxed(pops::multi_pop, List),
            "numkeys key [key ...] <LEFT|RIGHT> [COUNT count]", "Pops from the first list that exists, and returns its key with the elements.";
        LMove "lmove" 5 [READ WRITE GROWS] [key(1, TAKES), key(2, EXTENDS)] => boxed(pops::lmove),
            "source destination <LEFT|RIGHT> <LEFT|RIGHT>", "Moves an element from an end of one list to an end of another, and returns it.";
        RPopLPush "rpoplpush" 3 [READ WRITE GROWS] [key(1, TAKES), key(2, EXTENDS)] => boxed(pops::rpoplpush),
            "source destination", "The same as LMOVE with RIGHT LEFT.";
        BLPop "blpop" -3 [READ WRITE BLOCKS] [all_but_last(TAKES)] => boxed(pops::blocking_pop, List, Front),
            "key [key ...] timeout", "Pops the leftmost element of the first list that exists, and returns the key with it.";
        BRPop "brpop" -3 [READ WRITE BLOCKS] [all_but_last(TAKES)] => boxed(pops::blocking_pop, List, Back),
            "key [key ...] timeout", "Like BLPOP, at the right.";
        BLMPop "blmpop" -5 [READ WRITE BLOCKS] [counted(2, TAKES)] => boxed(pops::blocking_multi_pop, List),
            "timeout numkeys key [key ...] <LEFT|RIGHT> [COUNT count]", "Like LMPOP, but waits for an element.";
        BLMove "blmove" 6 [READ WRITE GROWS BLOCKS] [key(1, TAKES), key(2, EXTENDS)] => boxed(pops::lmove),
            "source destination <LEFT|RIGHT> <LEFT|RIGHT> timeout", "Like LMOVE, but waits for an element.";
        BRPopLPush "brpoplpush" 4 [READ WRITE GROWS BLOCKS] [key(1, TAKES), key(2, EXTENDS)] => boxed(pops::rpoplpush),
            "source destination timeout", "The same as BLMOVE with RIGHT LEFT.";
        LLen "llen" 2 [READ FAST] [key(1, INSPECTS)] => inline(members::count, List),
            "key", "Returns the number of elements.";
        LIndex "lindex" 3 [READ] [key(1, READS)] => inline(list::lindex),
            "key index", "Returns the element at a position, or nil. Negative positions count from the right.";
        LRange "lrange" 4 [READ] [key(1, READS)] => inline(list::lrange),
            "key start stop", "Returns the elements from start to stop inclusive.";
        LSet "lset" 4 [READ WRITE GROWS] [key(1, UPDATES)] => boxed(list::lset),
            "key index element", "Replaces the element at a position.";
        LTrim "ltrim" 4 [READ WRITE] [key(1, SHRINKS)] => boxed(list::ltrim),
            "key start stop", "Keeps only the elements from start to stop inclusive.";
        LInsert "linsert" 5 [READ WRITE GROWS] [key(1, EXTENDS)] => boxed(search::linsert),
            "key <BEFORE|AFTER> pivot element", "Adds an element beside the first that equals pivot. Returns the length, or -1 without such a one.";
        LPos "lpos" -3 [READ] [key(1, READS)] => boxed(search::lpos),
            "key element [RANK rank] [COUNT count] [MAXLEN length]", "Returns where an element stands. RANK skips matches, and searches from the right if it is negative.";
        LRem "lrem" 4 [READ WRITE] [key(1, SHRINKS)] => boxed(search::lrem),
            "key count element", "Removes up to count equal elements: from the right if it is negative, and all if it is 0.";
    }
}
