//! The rows of the hash commands.

use hither_store::Kind::Hash;

use crate::{
    handlers::collections::{Show, hash, members, random, scan},
    keys::*,
};

super::declare::data_commands! {
    /// A command on hashes.
    HashCommand as DataCommand::Hash;

    Hash {
        HSet "hset" -4 [READ WRITE GROWS FAST] [key(1, UPDATES)] => inline(hash::hset),
            "key field value [field value ...]", "Sets fields and returns how many are new.";
        HMSet "hmset" -4 [READ WRITE GROWS FAST] [key(1, UPDATES)] => boxed(hash::hmset),
            "key field value [field value ...]", "Like HSET, but returns OK.";
        HSetNx "hsetnx" 4 [READ WRITE GROWS FAST] [key(1, EXTENDS)] => boxed(hash::hsetnx),
            "key field value", "Sets a field unless it exists.";
        HGet "hget" 3 [READ FAST] [key(1, READS)] => inline(members::get, Hash, Show::Value),
            "key field", "Returns a field's value, or nil.";
        HMGet "hmget" -3 [READ FAST] [key(1, READS)] => inline(members::get_each, Hash),
            "key field [field ...]", "Returns each field's value, or nil in its place.";
        HGetAll "hgetall" 2 [READ] [key(1, READS)] => inline(members::all, Hash, Show::MemberAndValue),
            "key", "Returns every field with its value.";
        HKeys "hkeys" 2 [READ] [key(1, READS)] => inline(members::all, Hash, Show::Member),
            "key", "Returns every field.";
        HVals "hvals" 2 [READ] [key(1, READS)] => inline(members::all, Hash, Show::Value),
            "key", "Returns every value.";
        HLen "hlen" 2 [READ FAST] [key(1, INSPECTS)] => inline(members::count, Hash),
            "key", "Returns the number of fields.";
        HExists "hexists" 3 [READ FAST] [key(1, INSPECTS)] => inline(members::contains, Hash),
            "key field", "Returns whether a field exists.";
        HStrLen "hstrlen" 3 [READ FAST] [key(1, INSPECTS)] => inline(hash::hstrlen),
            "key field", "Returns the length of a field's value in bytes.";
        HDel "hdel" -3 [READ WRITE FAST] [key(1, SHRINKS)] => inline(members::remove, Hash),
            "key field [field ...]", "Removes fields and returns how many existed.";
        HIncrBy "hincrby" 4 [READ WRITE GROWS FAST] [key(1, EXCHANGES)] => boxed(hash::hincrby),
            "key field increment", "Adds to a field's 64-bit integer and returns it. A missing field counts as 0.";
        HIncrByFloat "hincrbyfloat" 4 [READ WRITE GROWS FAST] [key(1, EXCHANGES)] => boxed(hash::hincrbyfloat),
            "key field number", "Adds to a field's floating-point number and returns it, with up to 17 decimals.";
        HRandField "hrandfield" -2 [READ] [key(1, READS)] => boxed(random::members, Hash),
            "key [count [WITHVALUES]]", "Returns a random field, or up to count distinct ones. A negative count allows repeats.";
        HScan "hscan" -3 [READ] [key(1, READS)] => boxed(scan::scan, Hash),
            "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", "Returns a cursor and some fields with their values, as SCAN does keys.";
    }
}
