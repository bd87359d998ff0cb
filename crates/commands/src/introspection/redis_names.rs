//! The names of the commands of Redis 7.2, from which the reference works out what Hither lacks.

pub(super) const FAMILIES: &[(&str, &str)] = &[
    (
        "Strings",
        "append decr decrby get getdel getex getrange getset incr incrby incrbyfloat lcs mget \
         mset msetnx psetex set setex setnx setrange strlen substr",
    ),
    (
        "Keys",
        "copy del dump exists expire expireat expiretime keys migrate move object|encoding \
         object|freq object|help object|idletime object|refcount persist \
         pexpire pexpireat pexpiretime pttl randomkey rename renamenx restore scan sort sort_ro \
         touch ttl type unlink wait waitaof",
    ),
    (
        "Hashes",
        "hdel hexists hget hgetall hincrby hincrbyfloat hkeys hlen hmget hmset hrandfield hscan \
         hset hsetnx hstrlen hvals",
    ),
    (
        "Lists",
        "blmove blmpop blpop brpop brpoplpush lindex linsert llen lmove lmpop lpop lpos lpush \
         lpushx lrange lrem lset ltrim rpop rpoplpush rpush rpushx",
    ),
    (
        "Sets",
        "sadd scard sdiff sdiffstore sinter sintercard sinterstore sismember smembers \
         smismember smove spop srandmember srem sscan sunion sunionstore",
    ),
    (
        "Sorted sets",
        "bzmpop bzpopmax bzpopmin zadd zcard zcount zdiff zdiffstore zincrby zinter zintercard \
         zinterstore zlexcount zmpop zmscore zpopmax zpopmin zrandmember zrange zrangebylex \
         zrangebyscore zrangestore zrank zrem zremrangebylex zremrangebyrank zremrangebyscore \
         zrevrange zrevrangebylex zrevrangebyscore zrevrank zscan zscore zunion zunionstore",
    ),
    (
        "Publish and subscribe",
        "psubscribe publish pubsub punsubscribe spublish ssubscribe subscribe sunsubscribe \
         unsubscribe",
    ),
    (
        "Bitmaps",
        "bitcount bitfield bitfield_ro bitop bitpos getbit setbit",
    ),
    ("HyperLogLog", "pfadd pfcount pfdebug pfmerge pfselftest"),
    (
        "Geospatial",
        "geoadd geodist geohash geopos georadius georadius_ro georadiusbymember \
         georadiusbymember_ro geosearch geosearchstore",
    ),
    (
        "Streams",
        "xack xadd xautoclaim xclaim xdel xgroup xinfo xlen xpending xrange xread xreadgroup \
         xrevrange xsetid xtrim",
    ),
    ("Transactions", "discard exec multi unwatch watch"),
    (
        "Scripting",
        "eval eval_ro evalsha evalsha_ro fcall fcall_ro function|delete function|dump \
         function|flush function|help function|kill function|list function|load \
         function|restore function|stats script",
    ),
    (
        "Connection",
        "auth client|caching client|getname client|getredir client|help client|id client|info \
         client|kill client|list client|no-evict client|no-touch client|pause client|reply \
         client|setinfo client|setname client|tracking client|trackinginfo client|unblock \
         client|unpause echo hello ping quit reset select",
    ),
    (
        "Server",
        "acl bgrewriteaof bgsave command config|get config|help config|resetstat config|rewrite \
         config|set dbsize debug failover flushall flushdb info lastsave latency lolwut \
         memory|doctor memory|help memory|malloc-stats memory|purge memory|stats memory|usage \
         module monitor psync replconf replicaof restore-asking role save shutdown slaveof \
         slowlog swapdb sync time",
    ),
    ("Cluster", "asking cluster readonly readwrite"),
];
