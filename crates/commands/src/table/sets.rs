//! The rows of the set commands.

use hither_store::Kind::Set;

use crate::{
    handlers::collections::{
        Show,
        algebra::{self, Operation::*, Output::*},
        members, random, scan, set,
    },
    keys::*,
};

super::declare::data_commands! {
    /// A command on sets.
    SetCommand as DataCommand::Set;

    Set {
        SAdd "sadd" -3 [READ WRITE GROWS FAST] [key(1, EXTENDS)] => inline(set::sadd),
            "key member [member ...]", "Adds members and returns how many are new.";
        SRem "srem" -3 [READ WRITE FAST] [key(1, SHRINKS)] => inline(members::remove, Set),
            "key member [member ...]", "Removes members and returns how many existed.";
        SMove "smove" 4 [READ WRITE FAST] [key(1, TAKES), key(2, EXTENDS)] => boxed(set::smove),
            "source destination member", "Moves a member to another set, and returns whether the source had it.";
        SCard "scard" 2 [READ FAST] [key(1, INSPECTS)] => inline(members::count, Set),
            "key", "Returns the number of members.";
        SIsMember "sismember" 3 [READ FAST] [key(1, INSPECTS)] => inline(members::contains, Set),
            "key member", "Returns whether the set has a member.";
        SMIsMember "smismember" -3 [READ FAST] [key(1, READS)] => inline(members::get_each, Set),
            "key member [member ...]", "Returns whether the set has each member.";
        SMembers "smembers" 2 [READ] [key(1, READS)] => inline(members::all, Set, Show::Member),
            "key", "Returns every member.";
        SPop "spop" -2 [READ WRITE FAST] [key(1, TAKES)] => boxed(random::spop),
            "key [count]", "Removes and returns a random member, or up to count of them.";
        SRandMember "srandmember" -2 [READ] [key(1, READS)] => boxed(random::members, Set),
            "key [count]", "Returns a random member, or up to count distinct ones. A negative count allows repeats.";
        SScan "sscan" -3 [READ] [key(1, READS)] => boxed(scan::scan, Set),
            "key cursor [MATCH pattern] [COUNT count]", "Returns a cursor and some members, as SCAN does keys.";
        SUnion "sunion" -2 [READ] [every(1, READS)] => boxed(algebra::sets, Union, Reply),
            "key [key ...]", "Returns the members that any of the sets has.";
        SInter "sinter" -2 [READ] [every(1, READS)] => boxed(algebra::sets, Intersection, Reply),
            "key [key ...]", "Returns the members that all the sets have.";
        SDiff "sdiff" -2 [READ] [every(1, READS)] => boxed(algebra::sets, Difference, Reply),
            "key [key ...]", "Returns the members of the first set that no other has.";
        SUnionStore "sunionstore" -3 [READ WRITE GROWS] [key(1, REPLACES), rest(2, READS)] => boxed(algebra::sets, Union, Store),
            "destination key [key ...]", "Stores the result of SUNION and returns its size.";
        SInterStore "sinterstore" -3 [READ WRITE GROWS] [key(1, REPLACES), rest(2, READS)] => boxed(algebra::sets, Intersection, Store),
            "destination key [key ...]", "Stores the result of SINTER and returns its size.";
        SDiffStore "sdiffstore" -3 [READ WRITE GROWS] [key(1, REPLACES), rest(2, READS)] => boxed(algebra::sets, Difference, Store),
            "destination key [key ...]", "Stores the result of SDIFF and returns its size.";
        SInterCard "sintercard" -3 [READ] [counted(1, READS)] => boxed(algebra::sets, Intersection, Count),
            "numkeys key [key ...] [LIMIT limit]", "Returns the size of the result of SINTER, and stops counting at the limit.";
    }
}
