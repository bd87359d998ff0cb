//! The rows of the string commands.

use crate::{
    handlers::{counters, deadline::Unit, get, lcs, ranges, set},
    keys::*,
};

super::declare::data_commands! {
    /// A command on strings.
    StringCommand as DataCommand::String;

    String {
        Get "get" 2 [READ FAST] [key(1, READS)] => inline(get::get),
            "key", "Returns a key's value, or nil.";
        Set "set" -3 [READ WRITE GROWS] [key(1, SETS)] => inline(set::set),
            "key value [NX|XX] [GET] [EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds|KEEPTTL]",
            "Stores a value. Options add a condition, return the old value, and set or keep a deadline.";
        SetNx "setnx" 3 [READ WRITE GROWS FAST] [key(1, CREATES)] => inline(set::setnx),
            "key value", "Stores a value unless the key exists.";
        SetEx "setex" 4 [READ WRITE GROWS] [key(1, REPLACES)] => inline(set::setex, Unit::Seconds, "setex"),
            "key seconds value", "Stores a value that expires after some seconds.";
        PSetEx "psetex" 4 [READ WRITE GROWS] [key(1, REPLACES)] => inline(set::setex, Unit::Milliseconds, "psetex"),
            "key milliseconds value", "Stores a value that expires after some milliseconds.";
        GetSet "getset" 3 [READ WRITE GROWS FAST] [key(1, EXCHANGES)] => inline(set::getset),
            "key value", "Stores a value and returns the one that it replaces.";
        GetDel "getdel" 2 [READ WRITE FAST] [key(1, TAKES)] => inline(get::getdel),
            "key", "Deletes a key and returns the value that it had.";
        GetEx "getex" -2 [READ WRITE FAST] [key(1, EXCHANGES)] => inline(get::getex),
            "key [EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds|PERSIST]",
            "Returns a key's value, and sets or removes its deadline.";
        MGet "mget" -2 [READ FAST] [every(1, READS)] => boxed(get::mget),
            "key [key ...]", "Returns each key's value, or nil in its place.";
        MSet "mset" -3 [READ WRITE GROWS] [every(2, REPLACES)] => inline(set::mset),
            "key value [key value ...]", "Stores several values at once.";
        MSetNx "msetnx" -3 [READ WRITE GROWS] [every(2, CREATES)] => boxed(set::msetnx),
            "key value [key value ...]", "Stores several values, or none if any of the keys exists.";
        Append "append" 3 [READ WRITE GROWS FAST] [key(1, EXTENDS)] => inline(ranges::append),
            "key value", "Adds bytes to the end of a value and returns its new length.";
        StrLen "strlen" 2 [READ FAST] [key(1, INSPECTS)] => inline(ranges::strlen),
            "key", "Returns a value's length in bytes.";
        GetRange "getrange" 4 [READ] [key(1, READS)] => inline(ranges::getrange),
            "key start end", "Returns the bytes from start to end inclusive. Negative positions count from the end.";
        SubStr "substr" 4 [READ] [key(1, READS)] => inline(ranges::getrange),
            "key start end", "An older name for GETRANGE.";
        SetRange "setrange" 4 [READ WRITE GROWS] [key(1, UPDATES)] => boxed(ranges::setrange),
            "key offset value", "Overwrites part of a value, filling any gap with zero bytes.";
        Incr "incr" 2 [READ WRITE GROWS FAST] [key(1, EXCHANGES)] => inline(counters::incr),
            "key", "Adds 1 to a 64-bit integer and returns it. A missing key counts as 0.";
        Decr "decr" 2 [READ WRITE GROWS FAST] [key(1, EXCHANGES)] => inline(counters::decr),
            "key", "Takes 1 from a 64-bit integer and returns it.";
        IncrBy "incrby" 3 [READ WRITE GROWS FAST] [key(1, EXCHANGES)] => inline(counters::incrby),
            "key increment", "Adds to a 64-bit integer and returns it.";
        DecrBy "decrby" 3 [READ WRITE GROWS FAST] [key(1, EXCHANGES)] => inline(counters::decrby),
            "key decrement", "Takes from a 64-bit integer and returns it.";
        IncrByFloat "incrbyfloat" 3 [READ WRITE GROWS FAST] [key(1, EXCHANGES)] => boxed(counters::incrbyfloat),
            "key number", "Adds to a floating-point number and returns it, with up to 17 decimals.";
        Lcs "lcs" -3 [READ] [two_keys(1, READS)] => boxed(lcs::lcs),
            "key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]",
            "Returns the longest common subsequence of two values, its length, or where its pieces lie.";
    }
}
