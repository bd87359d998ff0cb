//! Unions, intersections and differences of sets and sorted sets, a member at a time.
//!
//! An intersection needs no memory for its members, and a difference seldom does.

use hither_store::{Collection, Item, Kind, Transaction};

use super::{
    member_table::{MemberTable, Scored},
    walk::Walk,
};
use crate::{
    Error, Outcome,
    pile::Pile,
    sorting::{Sortable, Sorted, sort},
    work::{ITEM_NS, member_ns},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Union,
    Intersection,
    /// The members of the first source that no other has.
    Difference,
}

/// How the scores of one member become one.
#[derive(Clone, Copy)]
pub(super) enum Aggregate {
    Sum,
    Least,
    Greatest,
}

impl Aggregate {
    fn of(self, so_far: f64, next: f64) -> f64 {
        match self {
            Self::Sum => nan_is_zero(so_far + next),
            Self::Least if next < so_far => next,
            Self::Greatest if next > so_far => next,
            _ => so_far,
        }
    }
}

fn nan_is_zero(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score }
}

pub(super) struct Source {
    pub collection: Collection,
    pub weight: f64,
}

impl Source {
    /// Each member of a set scores 1.
    fn score(&self, transaction: &Transaction, item: Item) -> f64 {
        match self.collection.kind() {
            Kind::SortedSet => self.weight * item.score(transaction),
            _ => self.weight,
        }
    }

    async fn find(&self, transaction: &mut Transaction, item: Item) -> Option<Item> {
        transaction.pace(member_ns(item.member(transaction))).await;
        self.collection.find(transaction, item.member(transaction))
    }
}

impl Sortable for Source {
    fn number(&self) -> f64 {
        self.collection.len() as f64
    }

    fn text<'t>(&self, _: &'t Transaction) -> &'t [u8] {
        b""
    }
}

/// The members of a result that are still to come.
pub(super) struct Combination<'a> {
    sources: &'a [Source],
    aggregate: Aggregate,
    plan: Plan,
}

enum Plan {
    /// Walks over the smallest source, and looks each member up in the others, from small to large.
    Intersect(Walk, Pile<Sorted>),
    /// Walks over the first source, and looks each member up in the others.
    Subtract(Walk),
    /// The same with all the others in one table, for when they are many and small.
    SubtractTable(Walk, MemberTable),
    /// The members from this index on.
    Ready(Pile<Scored>, usize),
}

impl<'a> Combination<'a> {
    /// There is at least one source. Sums depend on their order, which is Valkey's: small to large.
    pub async fn new(
        transaction: &mut Transaction,
        operation: Operation,
        sources: &'a [Source],
        aggregate: Aggregate,
    ) -> Result<Self, Error> {
        let plan = match operation {
            Operation::Intersection => {
                let order = sort(transaction, sources, false).await?;
                Plan::Intersect(Walk::all(&sources[order[0].index].collection), order)
            }
            Operation::Union => {
                let mut table = MemberTable::new();
                for sorted in sort(transaction, sources, false).await?.iter() {
                    add_all(transaction, &mut table, &sources[sorted.index], aggregate).await?;
                }
                Plan::Ready(table.members, 0)
            }
            Operation::Difference => plan_difference(transaction, sources).await?,
        };
        Ok(Self {
            sources,
            aggregate,
            plan,
        })
    }

    pub async fn next(&mut self, transaction: &mut Transaction) -> Result<Option<Scored>, Error> {
        loop {
            transaction.pace(ITEM_NS).await;
            transaction.verdict()?;
            let item = match &mut self.plan {
                Plan::Intersect(walk, _) | Plan::Subtract(walk) | Plan::SubtractTable(walk, _) => {
                    walk.next(transaction)
                }
                Plan::Ready(members, index) => {
                    *index += 1;
                    return Ok(members.get(*index - 1).copied());
                }
            };
            let Some(item) = item else { return Ok(None) };
            if let Some(score) = self.judge(transaction, item).await {
                return Ok(Some(Scored { item, score }));
            }
        }
    }

    /// The score of a member of the source that is being walked over, if it belongs in the result.
    async fn judge(&self, transaction: &mut Transaction, item: Item) -> Option<f64> {
        match &self.plan {
            Plan::Intersect(_, order) => {
                let mut score = nan_is_zero(self.sources[order[0].index].score(transaction, item));
                for sorted in &order[1..] {
                    let source = &self.sources[sorted.index];
                    let found = source.find(transaction, item).await?;
                    score = self.aggregate.of(score, source.score(transaction, found));
                }
                return Some(score);
            }
            Plan::SubtractTable(_, table) => {
                transaction.pace(member_ns(item.member(transaction))).await;
                (!table.contains(transaction, item)).then_some(())?;
            }
            _ => {
                for source in &self.sources[1..] {
                    source
                        .find(transaction, item)
                        .await
                        .is_none()
                        .then_some(())?;
                }
            }
        }
        Some(self.sources[0].score(transaction, item))
    }

    /// All the members that are still to come.
    pub async fn collect(mut self, transaction: &mut Transaction) -> Result<Pile<Scored>, Error> {
        if let Plan::Ready(members, 0) = self.plan {
            return Ok(members);
        }
        let mut members = Pile::new();
        while let Some(scored) = self.next(transaction).await? {
            members.push(transaction, scored)?;
        }
        Ok(members)
    }
}

async fn plan_difference(transaction: &mut Transaction, sources: &[Source]) -> Result<Plan, Error> {
    /// The table must save this many times its own size in lookups, since it costs memory.
    const ADVANTAGE: usize = 4;
    let (first, others) = (&sources[0].collection, &sources[1..]);
    let mut members = first.len();
    for source in others {
        members = members.saturating_add(source.collection.len());
        transaction.pace(ITEM_NS).await;
    }
    if first.len().saturating_mul(others.len()) / ADVANTAGE <= members {
        return Ok(Plan::Subtract(Walk::all(first)));
    }
    let mut table = MemberTable::new();
    for source in others {
        add_all(transaction, &mut table, source, Aggregate::Sum).await?;
    }
    Ok(Plan::SubtractTable(Walk::all(first), table))
}

async fn add_all(
    transaction: &mut Transaction,
    table: &mut MemberTable,
    source: &Source,
    aggregate: Aggregate,
) -> Outcome {
    let mut walk = Walk::all(&source.collection);
    transaction.pace(ITEM_NS).await;
    while let Some(item) = walk.next(transaction) {
        let score = nan_is_zero(source.score(transaction, item));
        if let Some(so_far) = table.add(transaction, Scored { item, score }).await? {
            *so_far = aggregate.of(*so_far, score);
        }
        transaction.pace(member_ns(item.member(transaction))).await;
        transaction.verdict()?;
    }
    Ok(())
}
