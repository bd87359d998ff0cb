//! The order of one object's associations of one type: newest first, and then the highest id first.
//!
//! Nearly all lists are short, and such a list is one string, which a function reads in a fraction of
//! the time that a command takes. A list that outgrows that becomes a sorted set, in which every
//! step costs the logarithm of its length, and its string is left empty to say so.

use hither::{Response, Result, Value, db};

use crate::{
    fields::DAMAGED,
    names::{Id, Name, Time, Type},
};

/// The most associations in a short list.
const SHORT: usize = 128;

/// A time and an id, both big-endian, so that entries sort as their bytes do.
type Entry = [u8; 16];

pub struct List<'a> {
    from: Id,
    kind: &'a Type,
    form: Form,
}

enum Form {
    /// Its entries end to end.
    Short(Vec<u8>),
    /// The key of its sorted set.
    Long(Name),
}

impl<'a> List<'a> {
    pub fn open(from: Id, kind: &'a Type) -> Result<Self> {
        let form = match db::get(Name::list(from, kind)).as_ref().map(Value::to_vec) {
            None => Form::Short(Vec::new()),
            Some(bytes) if bytes.is_empty() => Form::Long(Name::long_list(from, kind)),
            Some(bytes) if bytes.len().is_multiple_of(size_of::<Entry>()) => Form::Short(bytes),
            Some(_) => return Err(DAMAGED.into()),
        };
        Ok(Self { from, kind, form })
    }

    pub fn count(&self) -> Result<u64> {
        match &self.form {
            Form::Short(bytes) => Ok(entries(bytes).len() as u64),
            Form::Long(key) => db::zcard(key),
        }
    }

    /// The far ends of up to `limit` associations, after skipping `position`.
    pub fn range(&self, position: u64, limit: usize) -> Result<Vec<Id>> {
        let (Ok(first), 1..) = (i64::try_from(position), limit) else {
            return Ok(Vec::new());
        };
        match &self.form {
            Form::Short(bytes) => {
                let rest = entries(bytes)
                    .iter()
                    .skip(position.try_into().unwrap_or(usize::MAX));
                Ok(rest.take(limit).map(|entry| parts(entry).1).collect())
            }
            Form::Long(key) => {
                let last = first.saturating_add(limit as i64 - 1);
                ids(db::command(&[&"ZREVRANGE", key, &first, &last])?)
            }
        }
    }

    /// The far ends of the first `limit` associations with times from `high` down to `low`.
    pub fn time_range(&self, Time(high): Time, Time(low): Time, limit: usize) -> Result<Vec<Id>> {
        match &self.form {
            Form::Short(bytes) => {
                let all = entries(bytes).iter().map(parts);
                let within = all.filter(|(time, _)| (low..=high).contains(time));
                Ok(within.take(limit).map(|(_, to)| to).collect())
            }
            Form::Long(key) => {
                let name = "ZREVRANGEBYSCORE";
                ids(db::command(&[
                    &name, key, &high, &low, &"LIMIT", &0, &limit,
                ])?)
            }
        }
    }

    /// Adds an association or changes its time, and returns whether it is new.
    pub fn insert(self, to: Id, time: u64) -> Result<bool> {
        let bytes = match &self.form {
            Form::Short(bytes) => bytes,
            Form::Long(key) => return add_member(key, to, time),
        };
        let (mut list, was_there) = without(bytes, to);
        let entry = (u128::from(time) << 64 | u128::from(to.0)).to_be_bytes();
        list.insert(list.partition_point(|other| *other > entry), entry);
        if list.len() > SHORT {
            let key = Name::long_list(self.from, self.kind);
            for (time, to) in list.drain(..).map(|entry| parts(&entry)) {
                add_member(&key, to, time)?;
            }
        }
        db::put(Name::list(self.from, self.kind), list.as_flattened());
        Ok(!was_there)
    }

    /// Removes an association, and returns whether it was there. An empty list has no key.
    pub fn remove(self, to: Id) -> Result<bool> {
        let key = Name::list(self.from, self.kind);
        let (was_there, left) = match &self.form {
            Form::Short(bytes) => {
                let (list, was_there) = without(bytes, to);
                if was_there {
                    db::put(&key, list.as_flattened());
                }
                (was_there, list.len() as u64)
            }
            Form::Long(members) => (db::zrem(members, to.0.to_be_bytes())?, self.count()?),
        };
        if left == 0 {
            db::delete(&key);
        }
        Ok(was_there)
    }
}

fn entries(bytes: &[u8]) -> &[Entry] {
    bytes.as_chunks().0
}

fn parts(entry: &Entry) -> (u64, Id) {
    let entry = u128::from_be_bytes(*entry);
    ((entry >> 64) as u64, Id(entry as u64))
}

/// The entries of a short list but for one id's, and whether that had one.
fn without(bytes: &[u8], to: Id) -> (Vec<Entry>, bool) {
    let mut list = entries(bytes).to_vec();
    let place = list.iter().position(|entry| parts(entry).1 == to);
    let removed = place.map(|place| list.remove(place));
    (list, removed.is_some())
}

fn add_member(key: &Name, to: Id, time: u64) -> Result<bool> {
    let added = db::command(&[&"ZADD", key, &time, &to.0.to_be_bytes()])?;
    Ok(added.as_integer() == Some(1))
}

fn ids(members: Response) -> Result<Vec<Id>> {
    let id = |member: &Response| Some(Id(u64::from_be_bytes(*member.as_bytes()?.as_array()?)));
    let ids = members
        .as_slice()
        .and_then(|all| all.iter().map(id).collect());
    Ok(ids.ok_or(DAMAGED)?)
}
