//! The commands that give members of a sorted set their scores, and that find their ranks.

use hither_resp::{Args, Writer};
use hither_store::{Collection, Kind, Transaction};

use super::{
    End,
    arguments::{last_option, score, storable},
};
use crate::{
    Error, Keyword, Outcome,
    work::{WORD_NS, member_ns, number_ns},
};

/// The options of `ZADD`.
#[derive(Clone, Copy, Default)]
struct Rules {
    only_new: bool,
    only_present: bool,
    only_greater: bool,
    only_less: bool,
    counts_changes: bool,
    increments: bool,
}

/// What became of a member that the rules let through.
struct Scored {
    old: Option<f64>,
    new: f64,
}

impl Rules {
    /// Returns whether `word` is an option.
    #[inline]
    fn add(&mut self, word: &[u8]) -> bool {
        // Most often it is the first score.
        if word.first().is_none_or(|byte| !byte.is_ascii_alphabetic()) {
            return false;
        }
        *match Keyword::new(word).name() {
            b"nx" => &mut self.only_new,
            b"xx" => &mut self.only_present,
            b"gt" => &mut self.only_greater,
            b"lt" => &mut self.only_less,
            b"ch" => &mut self.counts_changes,
            b"incr" => &mut self.increments,
            _ => return false,
        } = true;
        true
    }

    #[inline]
    fn check(self, pairs: Args<'_>) -> Outcome {
        let exclusive = [self.only_new, self.only_greater, self.only_less];
        Err(if pairs.is_empty() || pairs.len() % 2 == 1 {
            Error::syntax()
        } else if self.only_new && self.only_present {
            Error::new("ERR XX and NX options at the same time are not compatible")
        } else if exclusive.into_iter().map(u8::from).sum::<u8>() > 1 {
            Error::new("ERR GT, LT, and/or NX options at the same time are not compatible")
        } else if self.increments && pairs.len() > 2 {
            Error::new("ERR INCR option supports a single increment-element pair")
        } else {
            return Ok(());
        })
    }

    #[inline]
    fn apply(
        self,
        transaction: &mut Transaction,
        sorted: &mut Collection,
        member: &[u8],
        mut new: f64,
    ) -> Result<Option<Scored>, Error> {
        if self.only_new | self.only_present | self.only_greater | self.only_less | self.increments
        {
            match sorted
                .find(transaction, member)
                .map(|item| item.score(transaction))
            {
                None if self.only_present => return Ok(None),
                None => {}
                Some(_) if self.only_new => return Ok(None),
                Some(old) => {
                    new += if self.increments { old } else { -0.0 };
                    if new.is_nan() {
                        return Err(Error::new("ERR resulting score is not a number (NaN)"));
                    }
                    if (self.only_greater && new <= old) || (self.only_less && new >= old) {
                        return Ok(None);
                    }
                }
            }
        }
        let old = put_score(transaction, sorted, member, new)?;
        Ok(Some(Scored { old, new }))
    }
}

/// Sets a score, and returns the old one. There is one zero, as in Valkey's small sorted sets.
#[inline]
pub(super) fn put_score(
    transaction: &mut Transaction,
    sorted: &mut Collection,
    member: &[u8],
    score: f64,
) -> Result<Option<f64>, Error> {
    Ok(sorted.put_score(transaction, member, score + 0.0)?)
}

/// `ZADD`, and `ZINCRBY`, which is `ZADD` with `INCR`.
pub(crate) async fn zadd(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    increments: bool,
) -> Outcome {
    let mut rules = Rules {
        increments,
        ..Rules::default()
    };
    let mut pairs = args.skip(2);
    while pairs.get(0).is_some_and(|word| rules.add(word)) {
        pairs = pairs.skip(1);
        transaction.pace(WORD_NS).await;
    }
    rules.check(pairs)?;
    for index in (0..pairs.len()).step_by(2) {
        score(pairs.at(index))?;
        storable(pairs.at(index + 1))?;
        transaction.pace(number_ns(pairs.at(index))).await;
    }
    let mut sorted = transaction.collection(args.at(1), Kind::SortedSet)?;
    let (mut added, mut changed, mut last) = (0, 0, None);
    for index in (0..pairs.len()).step_by(2) {
        let (word, member) = (pairs.at(index), pairs.at(index + 1));
        if let Some(Scored { old, new }) =
            rules.apply(transaction, &mut sorted, member, score(word)?)?
        {
            added += i64::from(old.is_none());
            changed += i64::from(old != Some(new));
            last = Some(new);
        }
        transaction
            .pace(number_ns(word) + 2 * member_ns(member))
            .await;
    }
    if changed > 0 {
        transaction.save(args.at(1), sorted)?;
    }
    match (rules.increments, last) {
        (true, Some(score)) => out.double(score),
        (true, None) => out.null(),
        (false, _) => out.integer(if rules.counts_changes { changed } else { added }),
    }
    Ok(())
}

/// `ZRANK` and `ZREVRANK`.
pub(crate) async fn rank(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    from: End,
) -> Outcome {
    if args.len() > 4 {
        return Err(Error::arity(if from == End::Front {
            "zrank"
        } else {
            "zrevrank"
        }));
    }
    let with_score = last_option(args, 3, "withscore")?;
    let sorted = transaction.collection(args.at(1), Kind::SortedSet)?;
    let Some(item) = sorted.find(transaction, args.at(2)) else {
        if with_score {
            out.null_array()
        } else {
            out.null()
        }
        return Ok(());
    };
    let score = item.score(transaction);
    let position = sorted.rank(transaction, args.at(2), score);
    let rank = from.part(0..sorted.len(), position, 1).start as i64;
    if with_score {
        out.array(2);
        out.integer(rank);
        out.double(score);
    } else {
        out.integer(rank);
    }
    Ok(())
}
