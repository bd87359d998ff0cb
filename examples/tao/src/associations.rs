//! Writing associations. Each is a string, its time and then its fields, and an entry in its list.
//!
//! An association and its inverse are always written together, and have the same time and fields.

use hither::{Decode, Rest, Result, db};

use crate::{
    fields::{self, DAMAGED},
    list::List,
    names::{Id, Name, Time, Type},
};

/// TAO's own bound on the fields of an association.
const FIELD_BYTES: usize = 64 << 10;

/// Declares a type of associations, and its inverse if it has one. A symmetric type is its own.
/// Returns 1 if that is new, and 0 if it was so already.
///
/// A type never changes, since the associations that exist would then lack their inverses.
#[hither::function]
fn tao_assoc_define(kind: Type, inverse: Option<Type>) -> Result<i64> {
    let is_new = define(&kind, inverse.as_ref())?;
    if let Some(inverse) = &inverse {
        define(inverse, Some(&kind))?;
    }
    Ok(is_new.into())
}

/// Adds or overwrites an association and its inverse. Returns 1 if it is new, and otherwise 0.
#[hither::function]
fn tao_assoc_add(from: Id, kind: Type, to: Id, time: Time, fields: Rest<Vec<u8>>) -> Result<i64> {
    let fields = fields::from_arguments(&fields)?;
    let record = fields::encode(time.0.to_le_bytes().into(), &fields, FIELD_BYTES)?;
    Ok(Relation::of(kind)?.add(from, to, &record)?.into())
}

/// Removes an association and its inverse. Returns 1 if it existed, and otherwise 0.
#[hither::function]
fn tao_assoc_delete(from: Id, kind: Type, to: Id) -> Result<i64> {
    Ok(Relation::of(kind)?.delete(from, to)?.into())
}

/// Gives an association another type, with the same time and fields, and does the same for the
/// inverses. Returns 1 if it existed, and otherwise 0.
#[hither::function]
fn tao_assoc_change_type(from: Id, kind: Type, to: Id, new_kind: Type) -> Result<i64> {
    let (old, new) = (Relation::of(kind)?, Relation::of(new_kind)?);
    let Some(record) = db::get(Name::edge(from, &old.kind, to)) else {
        return Ok(0);
    };
    old.delete(from, to)?;
    new.add(from, to, &record.to_vec())?;
    Ok(1)
}

fn define(kind: &Type, inverse: Option<&Type>) -> Result<bool> {
    let (key, wanted) = (Name::definition(kind), inverse.map_or(&[][..], Type::bytes));
    let Some(present) = db::get_as::<Vec<u8>>(&key)? else {
        db::put(&key, wanted);
        return Ok(true);
    };
    if present == wanted {
        return Ok(false);
    }
    let kind = kind.bytes().escape_ascii();
    Err(match present.escape_ascii() {
        _ if present.is_empty() => format!("the type `{kind}` is defined, with no inverse"),
        inverse => format!("the type `{kind}` is defined, with the inverse `{inverse}`"),
    }
    .into())
}

/// A type of associations that has been defined.
struct Relation {
    kind: Type,
    inverse: Option<Type>,
}

impl Relation {
    fn of(kind: Type) -> Result<Self> {
        let inverse = match db::get_as::<Vec<u8>>(Name::definition(&kind))?.as_deref() {
            Some([]) => None,
            Some(inverse) => Some(Type::decode(inverse).map_err(|_| DAMAGED)?),
            None => {
                let kind = kind.bytes().escape_ascii();
                return Err(format!("no type `{kind}`; declare it with tao_assoc_define").into());
            }
        };
        Ok(Self { kind, inverse })
    }

    fn add(&self, from: Id, to: Id, record: &[u8]) -> Result<bool> {
        let time = u64::from_le_bytes(*record.first_chunk().ok_or(DAMAGED)?);
        self.both_ways(from, to, |from, kind, to| {
            db::put(Name::edge(from, kind, to), record);
            List::open(from, kind)?.insert(to, time)
        })
    }

    fn delete(&self, from: Id, to: Id) -> Result<bool> {
        self.both_ways(from, to, |from, kind, to| {
            db::delete(Name::edge(from, kind, to));
            List::open(from, kind)?.remove(to)
        })
    }

    /// Makes a change and its mirror image, and returns the outcome of the first.
    fn both_ways(
        &self,
        from: Id,
        to: Id,
        change: impl Fn(Id, &Type, Id) -> Result<bool>,
    ) -> Result<bool> {
        let outcome = change(from, &self.kind, to)?;
        if let Some(inverse) = &self.inverse {
            change(to, inverse, from)?;
        }
        Ok(outcome)
    }
}
