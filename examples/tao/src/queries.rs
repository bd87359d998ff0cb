//! Reading associations. A query returns an id, a time and the fields of each, newest first, and
//! among equal times the highest id first.

use std::cmp::Reverse;

use hither::{Decode, Reply, Rest, Result, Value};

use crate::{
    fields::{DAMAGED, Stored},
    list::List,
    names::{Id, Time, Type, get_edges},
};

/// TAO's own bound on the associations in one reply.
const MOST_RESULTS: usize = 6000;
/// A record of up to this size is read without allocating.
const SMALL_RECORD_BYTES: usize = 64;

/// Returns the length of a list.
#[hither::function(read_only)]
fn tao_assoc_count(from: Id, kind: Type) -> Result<u64> {
    List::open(from, &kind)?.count()
}

/// Returns up to `limit` associations, after skipping the `position` newest.
#[hither::function(read_only)]
fn tao_assoc_range(from: Id, kind: Type, position: u64, Limit(limit): Limit) -> Result<Vec<Edge>> {
    listed(
        from,
        &kind,
        &List::open(from, &kind)?.range(position, limit)?,
    )
}

/// Returns the newest `limit` associations with times from `high` down to `low`, both included.
#[hither::function(read_only)]
fn tao_assoc_time_range(
    from: Id,
    kind: Type,
    high: Time,
    low: Time,
    Limit(limit): Limit,
) -> Result<Vec<Edge>> {
    let ids = List::open(from, &kind)?.time_range(high, low, limit)?;
    listed(from, &kind, &ids)
}

/// Returns the associations to the given ids. `HIGH time` and `LOW time` before them bound the times.
#[hither::function(read_only)]
fn tao_assoc_get(from: Id, kind: Type, Rest(words): Rest<Vec<u8>>) -> Result<Vec<Edge>> {
    let (mut high, mut low, mut words) = (Time::LATEST, Time(0), &words[..]);
    while let [option, time, rest @ ..] = words {
        match option {
            _ if option.eq_ignore_ascii_case(b"high") => high = Time::decode(time)?,
            _ if option.eq_ignore_ascii_case(b"low") => low = Time::decode(time)?,
            _ => break,
        }
        words = rest;
    }
    if words.len() > MOST_RESULTS {
        return Err(format!("a query takes at most {MOST_RESULTS} ids").into());
    }
    let ids = words.iter().map(|word| Id::decode(word));
    let mut found = Vec::new();
    for Edge(to, record) in look_up(from, &kind, &ids.collect::<Result<Vec<_>>>()?) {
        let time = split(record.read(0, &mut [0; 8]))?.0;
        if (low.0..=high.0).contains(&time) {
            found.push((time, to, record));
        }
    }
    found.sort_unstable_by_key(|&(time, to, _)| Reverse((time, to)));
    found.dedup_by_key(|&mut (_, to, _)| to);
    let found = found.into_iter().map(|(_, to, record)| Edge(to, record));
    Ok(found.collect())
}

/// How many associations a query may return.
struct Limit(usize);

impl Decode for Limit {
    fn decode(bytes: &[u8]) -> Result<Self> {
        match usize::decode(bytes) {
            Ok(limit @ ..=MOST_RESULTS) => Ok(Self(limit)),
            _ => Err(format!("a limit is a whole number from 0 to {MOST_RESULTS}").into()),
        }
    }
}

/// The far end of an association, and its record.
struct Edge(Id, Value);

/// Those of these associations that exist.
fn look_up(from: Id, kind: &Type, ids: &[Id]) -> Vec<Edge> {
    let (mut found, mut ends) = (Vec::with_capacity(ids.len()), ids.iter());
    get_edges(from, kind, ids, |record| {
        if let (Some(&to), Some(record)) = (ends.next(), record) {
            found.push(Edge(to, record));
        }
    });
    found
}

/// The associations that a list has named, all of which must exist.
fn listed(from: Id, kind: &Type, ids: &[Id]) -> Result<Vec<Edge>> {
    match look_up(from, kind, ids) {
        edges if edges.len() == ids.len() => Ok(edges),
        _ => Err("the list names an association whose key was deleted or evicted".into()),
    }
}

impl Reply for Edge {
    fn send(self) -> Result<()> {
        let Self(Id(to), record) = self;
        let mut small = [0; SMALL_RECORD_BYTES];
        let record = match record.len() {
            ..=SMALL_RECORD_BYTES => record.read(0, &mut small),
            _ => &record.to_vec(),
        };
        let (time, fields) = split(record)?;
        (to, time, Stored::new(fields)?).send()
    }
}

/// The time and the fields of an association's record.
fn split(record: &[u8]) -> Result<(u64, &[u8])> {
    let (time, fields) = record.split_first_chunk().ok_or(DAMAGED)?;
    Ok((u64::from_le_bytes(*time), fields))
}
