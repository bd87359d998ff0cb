//! The rows of the sorted set commands.

use hither_store::Kind::SortedSet;

use crate::{
    handlers::collections::{
        End::{Back, Front},
        Show,
        algebra::{self, Operation::*, Output::*},
        members, pops, random,
        ranges::{self, By},
        scan, scores,
    },
    keys::*,
};

super::declare::data_commands! {
    /// A command on sorted sets.
    SortedSetCommand as DataCommand::SortedSet;

    SortedSet {
        ZAdd "zadd" -4 [READ WRITE GROWS FAST] [key(1, UPDATES)] => inline(scores::zadd, false),
            "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]",
            "Gives members scores and returns how many are new. Options add conditions, count changes too, or add to a score.";
        ZIncrBy "zincrby" 4 [READ WRITE GROWS FAST] [key(1, EXCHANGES)] => inline(scores::zadd, true),
            "key increment member", "Adds to a member's score and returns it. A missing member counts as 0.";
        ZRem "zrem" -3 [READ WRITE FAST] [key(1, SHRINKS)] => inline(members::remove, SortedSet),
            "key member [member ...]", "Removes members and returns how many existed.";
        ZCard "zcard" 2 [READ FAST] [key(1, INSPECTS)] => inline(members::count, SortedSet),
            "key", "Returns the number of members.";
        ZScore "zscore" 3 [READ FAST] [key(1, READS)] => inline(members::get, SortedSet, Show::Score),
            "key member", "Returns a member's score, or nil.";
        ZMScore "zmscore" -3 [READ FAST] [key(1, READS)] => inline(members::get_each, SortedSet),
            "key member [member ...]", "Returns each member's score, or nil in its place.";
        ZRank "zrank" -3 [READ FAST] [key(1, READS)] => inline(scores::rank, Front),
            "key member [WITHSCORE]", "Returns how many members come before this one, or nil.";
        ZRevRank "zrevrank" -3 [READ FAST] [key(1, READS)] => inline(scores::rank, Back),
            "key member [WITHSCORE]", "Returns how many members come after this one, or nil.";
        ZCount "zcount" 4 [READ FAST] [key(1, READS)] => inline(ranges::count, By::Score),
            "key min max", "Counts the members with scores in a range. An opening parenthesis makes a bound exclusive.";
        ZLexCount "zlexcount" 4 [READ FAST] [key(1, READS)] => inline(ranges::count, By::Member),
            "key first last", "Counts the members in a range of bytes, if all scores are equal. A bound is -, +, [member or (member.";
        ZRange "zrange" -4 [READ] [key(1, READS)] => inline(ranges::zrange, None),
            "key from to [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES]",
            "Returns the members in a range of ranks, of scores as in ZCOUNT, or of bytes as in ZLEXCOUNT.";
        ZRangeStore "zrangestore" -5 [READ WRITE GROWS] [key(1, REPLACES), key(2, READS)] => boxed(ranges::zrangestore),
            "destination source from to [BYSCORE|BYLEX] [REV] [LIMIT offset count]", "Stores the result of ZRANGE and returns its size.";
        ZRevRange "zrevrange" -4 [READ] [key(1, READS)] => inline(ranges::zrange, Some((By::Rank, Back))),
            "key start stop [WITHSCORES]", "The same as ZRANGE with REV.";
        ZRangeByScore "zrangebyscore" -4 [READ] [key(1, READS)] => inline(ranges::zrange, Some((By::Score, Front))),
            "key min max [WITHSCORES] [LIMIT offset count]", "The same as ZRANGE with BYSCORE.";
        ZRevRangeByScore "zrevrangebyscore" -4 [READ] [key(1, READS)] => inline(ranges::zrange, Some((By::Score, Back))),
            "key max min [WITHSCORES] [LIMIT offset count]", "The same as ZRANGE with BYSCORE REV.";
        ZRangeByLex "zrangebylex" -4 [READ] [key(1, READS)] => inline(ranges::zrange, Some((By::Member, Front))),
            "key first last [LIMIT offset count]", "The same as ZRANGE with BYLEX.";
        ZRevRangeByLex "zrevrangebylex" -4 [READ] [key(1, READS)] => inline(ranges::zrange, Some((By::Member, Back))),
            "key last first [LIMIT offset count]", "The same as ZRANGE with BYLEX REV.";
        ZRemRangeByRank "zremrangebyrank" 4 [READ WRITE] [key(1, SHRINKS)] => boxed(ranges::remove, By::Rank),
            "key start stop", "Removes the members in a range of ranks and returns how many.";
        ZRemRangeByScore "zremrangebyscore" 4 [READ WRITE] [key(1, SHRINKS)] => boxed(ranges::remove, By::Score),
            "key min max", "Removes the members that ZCOUNT would count, and returns how many.";
        ZRemRangeByLex "zremrangebylex" 4 [READ WRITE] [key(1, SHRINKS)] => boxed(ranges::remove, By::Member),
            "key first last", "Removes the members that ZLEXCOUNT would count, and returns how many.";
        ZPopMin "zpopmin" -2 [READ WRITE FAST] [key(1, TAKES)] => boxed(pops::pop_sorted, Front),
            "key [count]", "Removes and returns the lowest member with its score, or up to count of them.";
        ZPopMax "zpopmax" -2 [READ WRITE FAST] [key(1, TAKES)] => boxed(pops::pop_sorted, Back),
            "key [count]", "Removes and returns the highest member with its score, or up to count of them.";
        ZMPop "zmpop" -4 [READ WRITE] [counted(1, TAKES)] => boxed(pops::multi_pop, SortedSet),
            "numkeys key [key ...] <MIN|MAX> [COUNT count]", "Pops from the first sorted set that exists, and returns its key with the members and scores.";
        BZPopMin "bzpopmin" -3 [READ WRITE BLOCKS FAST] [all_but_last(TAKES)] => boxed(pops::blocking_pop, SortedSet, Front),
            "key [key ...] timeout", "Pops the lowest member of the first sorted set that exists, and returns the key, the member and its score.";
        BZPopMax "bzpopmax" -3 [READ WRITE BLOCKS FAST] [all_but_last(TAKES)] => boxed(pops::blocking_pop, SortedSet, Back),
            "key [key ...] timeout", "Like BZPOPMIN, for the highest member.";
        BZMPop "bzmpop" -5 [READ WRITE BLOCKS] [counted(2, TAKES)] => boxed(pops::blocking_multi_pop, SortedSet),
            "timeout numkeys key [key ...] <MIN|MAX> [COUNT count]", "Like ZMPOP, but waits for a member.";
        ZRandMember "zrandmember" -2 [READ] [key(1, READS)] => boxed(random::members, SortedSet),
            "key [count [WITHSCORES]]", "Returns a random member, or up to count distinct ones. A negative count allows repeats.";
        ZScan "zscan" -3 [READ] [key(1, READS)] => boxed(scan::scan, SortedSet),
            "key cursor [MATCH pattern] [COUNT count] [NOSCORES]", "Returns a cursor and some members with their scores, as SCAN does keys.";
        ZUnion "zunion" -3 [READ] [counted(1, READS)] => boxed(algebra::sorted, Union, Reply),
            "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM|MIN|MAX>] [WITHSCORES]",
            "Returns the members that any of the keys has, ordered by their weighted scores. A set's members score 1.";
        ZInter "zinter" -3 [READ] [counted(1, READS)] => boxed(algebra::sorted, Intersection, Reply),
            "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM|MIN|MAX>] [WITHSCORES]",
            "Like ZUNION, for the members that all the keys have.";
        ZDiff "zdiff" -3 [READ] [counted(1, READS)] => boxed(algebra::sorted, Difference, Reply),
            "numkeys key [key ...] [WITHSCORES]", "Returns the members of the first key that no other has.";
        ZUnionStore "zunionstore" -4 [READ WRITE GROWS] [key(1, REPLACES), counted(2, READS)] => boxed(algebra::sorted, Union, Store),
            "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM|MIN|MAX>]",
            "Stores the result of ZUNION and returns its size.";
        ZInterStore "zinterstore" -4 [READ WRITE GROWS] [key(1, REPLACES), counted(2, READS)] => boxed(algebra::sorted, Intersection, Store),
            "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM|MIN|MAX>]",
            "Stores the result of ZINTER and returns its size.";
        ZDiffStore "zdiffstore" -4 [READ WRITE GROWS] [key(1, REPLACES), counted(2, READS)] => boxed(algebra::sorted, Difference, Store),
            "destination numkeys key [key ...]", "Stores the result of ZDIFF and returns its size.";
        ZInterCard "zintercard" -3 [READ] [counted(1, READS)] => boxed(algebra::sorted, Intersection, Count),
            "numkeys key [key ...] [LIMIT limit]", "Returns the size of the result of ZINTER, and stops counting at the limit.";
    }
}
