//! Objects. Each is one string, its type and then its fields, so that a plain `GET` reads it too.

use hither::{Reply, Rest, Result, db};

use crate::{
    fields::{self, DAMAGED, Fields, Stored},
    names::{Id, LAST_ID, Name, Type},
};

/// TAO's own bound on the fields of an object.
const FIELD_BYTES: usize = 1 << 20;

/// Stores a new object, and returns its id. No id is given twice.
#[hither::function]
fn tao_obj_add(kind: Type, fields: Rest<Vec<u8>>) -> Result<u64> {
    let last = db::get_as::<Id>(LAST_ID).map_err(|_| DAMAGED)?;
    let id = Id(last.map_or(1, |Id(last)| last + 1));
    if i64::try_from(id.0).is_err() {
        return Err("every id has been given out".into());
    }
    // The counter can be evicted, deleted or set back, and no object may be lost to that.
    if db::get(Name::object(id)).is_some() {
        let id = id.0;
        return Err(format!("object {id} exists; set {LAST_ID} to the highest id in use").into());
    }
    db::put(LAST_ID, id.0);
    store(id, kind.bytes(), &fields::from_arguments(&fields)?)?;
    Ok(id.0)
}

/// Returns an object's type and its fields, or nil.
#[hither::function(read_only)]
fn tao_obj_get(id: Id) -> Option<Object> {
    load(id)
}

/// Sets some of an object's fields. Returns 0 if there is no such object, and otherwise 1.
#[hither::function]
fn tao_obj_update(id: Id, fields: Rest<Vec<u8>>) -> Result<i64> {
    rewrite(id, &fields::from_arguments(&fields)?, &[])
}

/// Removes some of an object's fields. Returns 0 if there is no such object, and otherwise 1.
#[hither::function]
fn tao_obj_unset(id: Id, Rest(names): Rest<Vec<u8>>) -> Result<i64> {
    rewrite(id, &Fields::new(), &names)
}

/// Removes an object, and returns whether it existed. As in TAO, its associations stay.
#[hither::function]
fn tao_obj_delete(id: Id) -> i64 {
    db::delete(Name::object(id)).into()
}

struct Object(Vec<u8>);

impl Object {
    fn parts(&self) -> Result<(&[u8], Stored<'_>)> {
        let mut record = &self.0[..];
        let kind = fields::take(&mut record).ok_or(DAMAGED)?;
        Ok((kind, Stored::new(record)?))
    }
}

impl Reply for Object {
    fn send(self) -> Result<()> {
        self.parts().send()
    }
}

fn load(id: Id) -> Option<Object> {
    db::get(Name::object(id)).map(|record| Object(record.to_vec()))
}

fn store(id: Id, kind: &[u8], fields: &Fields) -> Result<()> {
    let mut record = Vec::new();
    fields::push(&mut record, kind);
    db::put(
        Name::object(id),
        fields::encode(record, fields, FIELD_BYTES)?,
    );
    Ok(())
}

fn rewrite(id: Id, set: &Fields, unset: &[Vec<u8>]) -> Result<i64> {
    let Some(object) = load(id) else { return Ok(0) };
    let (kind, stored) = object.parts()?;
    let mut fields = Fields::new();
    fields.extend(stored.pairs());
    fields.extend(set);
    for name in unset {
        fields.remove(&name[..]);
    }
    store(id, kind, &fields).map(|()| 1)
}
