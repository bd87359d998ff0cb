//! The rows of the commands on keys of any kind.

use crate::{
    handlers::{
        collections::sort, deadline::Unit, expiry, keyspace, presence, rename, scan, storage,
    },
    keys::*,
};

super::declare::data_commands! {
    /// A command on keys of any kind.
    GenericCommand as DataCommand::Generic;

    Generic {
        Del "del" -2 [READ WRITE] [every(1, REMOVES)] => inline(presence::del),
            "key [key ...]", "Deletes keys and returns how many existed.";
        Unlink "unlink" -2 [READ WRITE FAST] [every(1, REMOVES)] => inline(presence::del),
            "key [key ...]", "The same as DEL.";
        Exists "exists" -2 [READ FAST] [every(1, INSPECTS)] => inline(presence::exists),
            "key [key ...]", "Returns how many of the keys exist.";
        Touch "touch" -2 [READ FAST] [every(1, INSPECTS)] => inline(presence::exists),
            "key [key ...]", "The same as EXISTS.";
        Type "type" 2 [READ FAST] [key(1, INSPECTS)] => inline(presence::kind),
            "key", "Returns the kind of value that a key holds, or none.";
        Rename "rename" 3 [READ WRITE] [key(1, TAKES), key(2, REPLACES)] => inline(rename::rename),
            "key newkey", "Gives a value and its deadline another key, replacing what was there.";
        RenameNx "renamenx" 3 [READ WRITE FAST] [key(1, TAKES), key(2, CREATES)] => inline(rename::renamenx),
            "key newkey", "Gives a value another key unless that key exists.";
        Copy "copy" -3 [READ WRITE GROWS] [key(1, READS), key(2, REPLACES)] => boxed(rename::copy),
            "source destination [DB index] [REPLACE]", "Copies a value and its deadline to another key or database.";
        Move "move" 3 [READ WRITE FAST] [key(1, EXCHANGES)] => inline(rename::move_key),
            "key index", "Moves a key to another database unless it exists there.";
        RandomKey "randomkey" 1 [READ] [] => boxed(scan::randomkey),
            "", "Returns one of the database's keys, or nil.";
        Scan "scan" -2 [READ] [] => boxed(scan::scan),
            "cursor [MATCH pattern] [COUNT count] [TYPE type]",
            "Returns a cursor and some keys. Start from 0, and go on until the cursor is 0 again.";
        Keys "keys" 2 [READ DANGEROUS] [] => boxed(scan::keys),
            "pattern", "Returns every key that matches a glob pattern.";
        DbSize "dbsize" 1 [READ FAST] [] => boxed(keyspace::dbsize),
            "", "Returns the number of keys in the database.";
        FlushDb "flushdb" -1 [READ WRITE DANGEROUS] [] => inline(keyspace::flushdb),
            "[ASYNC|SYNC]", "Deletes every key of the database.";
        FlushAll "flushall" -1 [READ WRITE DANGEROUS] [] => inline(keyspace::flushall),
            "[ASYNC|SYNC]", "Deletes every key of all the tenant's databases.";
        Expire "expire" -3 [READ WRITE FAST] [key(1, UPDATES)] => inline(expiry::expire, Unit::Seconds, "expire"),
            "key seconds [NX|XX|GT|LT]", "Makes a key expire after some seconds.";
        PExpire "pexpire" -3 [READ WRITE FAST] [key(1, UPDATES)] => inline(expiry::expire, Unit::Milliseconds, "pexpire"),
            "key milliseconds [NX|XX|GT|LT]", "Makes a key expire after some milliseconds.";
        ExpireAt "expireat" -3 [READ WRITE FAST] [key(1, UPDATES)] => inline(expiry::expire, Unit::UnixSeconds, "expireat"),
            "key unix-time-seconds [NX|XX|GT|LT]", "Makes a key expire at a time in seconds since 1970.";
        PExpireAt "pexpireat" -3 [READ WRITE FAST] [key(1, UPDATES)] => inline(expiry::expire, Unit::UnixMilliseconds, "pexpireat"),
            "key unix-time-milliseconds [NX|XX|GT|LT]", "Makes a key expire at a time in milliseconds since 1970.";
        Ttl "ttl" 2 [READ FAST] [key(1, READS)] => inline(expiry::show, Unit::Seconds),
            "key", "Returns the seconds that a key has left: -1 without a deadline, -2 without the key.";
        PTtl "pttl" 2 [READ FAST] [key(1, READS)] => inline(expiry::show, Unit::Milliseconds),
            "key", "Like TTL, in milliseconds.";
        ExpireTime "expiretime" 2 [READ FAST] [key(1, READS)] => inline(expiry::show, Unit::UnixSeconds),
            "key", "Returns a key's deadline in seconds since 1970: -1 without one, -2 without the key.";
        PExpireTime "pexpiretime" 2 [READ FAST] [key(1, READS)] => inline(expiry::show, Unit::UnixMilliseconds),
            "key", "Like EXPIRETIME, in milliseconds.";
        Persist "persist" 2 [READ WRITE FAST] [key(1, UPDATES)] => inline(expiry::persist),
            "key", "Removes a key's deadline.";
        Sort "sort" -2 [READ WRITE GROWS DANGEROUS] [key(1, READS), PATTERNS, STORED] => boxed(sort::sort, true),
            "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC|DESC] [ALPHA] [STORE destination]",
            "Sorts a list, a set or a sorted set, as numbers or as bytes. In a pattern, * stands for the element and -> leads to a hash's field.";
        SortRo "sort_ro" -2 [READ DANGEROUS] [key(1, READS), PATTERNS] => boxed(sort::sort, false),
            "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC|DESC] [ALPHA]", "Like SORT, without STORE.";
        ObjectEncoding "object|encoding" 3 [READ] [key(2, INSPECTS)] => boxed(storage::encoding),
            "key", "Returns raw for a string, and packed or tree for a collection.";
    }
    Server {
        MemoryUsage "memory|usage" -3 [READ] [key(2, INSPECTS)] => boxed(storage::usage),
            "key [SAMPLES count]", "Returns about how many bytes a key and its value take.";
    }
}
