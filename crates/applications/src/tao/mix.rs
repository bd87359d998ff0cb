//! Splinter's TAO mix: 60% of operations read an object, and 40% its list of associations.

use fastrand::Rng;
use hither_client::{AsyncClient, Client, Convert};
use hither_load::{Distribution, Error};
use hither_resp::encode_request;

use super::{KIND, LIMIT, prepare};
use crate::{
    Application, Reply, Step, Way,
    application::{get, get_many},
};

const OBJECT_SHARE: f64 = 0.6;
/// The associations of each object, as in the paper.
const DEGREE: u32 = 4;

type Fields = Vec<(Vec<u8>, Vec<u8>)>;

/// Objects that are chosen evenly. Each, and each association, has one field that says whose it is.
#[derive(Clone, Debug)]
pub struct Tao(Distribution);

/// What is being read of one object.
pub enum Operation {
    Object(u32),
    List(u32),
    /// The records of the list, which a client has read.
    Edges(u32, Vec<i64>),
}

/// An association: its far end, its time, and its field's value.
type Edge<'a> = (i64, i64, &'a [u8]);

impl Tao {
    /// A graph of this many objects, or of five.
    pub fn new(objects: u32) -> Result<Self, Error> {
        Distribution::new(objects.max(DEGREE + 1), 0.0).map(Self)
    }

    /// The far end of an object's association of this time.
    fn target(&self, id: u32, time: u32) -> u32 {
        self.0.scatter((id + time) % self.0.count()) + 1
    }

    fn choose(&self, random: &mut Rng) -> (u32, bool) {
        (self.0.sample(random) + 1, random.f64() < OBJECT_SHARE)
    }

    fn are_right<'a>(&self, id: u32, edges: impl Iterator<Item = Option<Edge<'a>>>) -> bool {
        let expected = |time| Some((self.target(id, time).into(), time.into(), true));
        let edges = edges.map(|edge| edge.map(|(to, time, value)| (to, time, value == data(id))));
        edges.eq((1..=DEGREE).rev().map(expected))
    }

    /// One call of the mix, and whether its answer is right.
    pub(crate) async fn call(&self, client: &AsyncClient, random: &mut Rng) -> Result<bool, Error> {
        let (id, is_object) = self.choose(random);
        if is_object {
            let reply = client.fcall_ro("tao_obj_get", (), id).await?;
            let (_, fields): (String, Fields) = reply.convert()?;
            return Ok(fields.first().is_some_and(|it| it.1 == data(id)));
        }
        let reply = client.fcall_ro("tao_assoc_range", (), (id, KIND, 0, LIMIT));
        let edges: Vec<(i64, i64, Fields)> = reply.await?.convert()?;
        let edges =
            (edges.iter()).map(|(to, time, fields)| Some((*to, *time, &fields.first()?.1[..])));
        Ok(self.are_right(id, edges))
    }
}

impl Application for Tao {
    type Operation = Operation;

    /// It needs an empty database, in which ids count from 1.
    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        prepare(client, self.0.count(), |batch, id| {
            batch.add(("FCALL", "tao_obj_add", 0, "user", "data", data(id)));
            for time in 1..=DEGREE {
                let edge = (id, KIND, self.target(id, time), time, "data", data(id));
                batch.add(("FCALL", "tao_assoc_add", 0, edge));
            }
        })
    }

    fn begin(&self, way: Way, random: &mut Rng, output: &mut Vec<u8>) -> Operation {
        let ((id, is_object), mut digits) = (self.choose(random), [itoa::Buffer::new(); 2]);
        let [text, limit] = &mut digits;
        let text = text.format(id);
        if is_object {
            match way {
                Way::Function => encode_request(output, &["FCALL_RO", "tao_obj_get", "0", text]),
                _ => get(output, ["tao:object:", text].concat().as_bytes()),
            }
            return Operation::Object(id);
        }
        if way.calls_functions() {
            let (name, limit) = ("tao_assoc_range", limit.format(LIMIT));
            encode_request(output, &["FCALL_RO", name, "0", text, KIND, "0", limit]);
        } else {
            get(output, ["tao:list:", text, ":", KIND].concat().as_bytes());
        }
        Operation::List(id)
    }

    fn resume(
        &self,
        way: Way,
        operation: &mut Operation,
        mut reply: Reply,
        output: &mut Vec<u8>,
    ) -> Option<Step> {
        match *operation {
            Operation::Object(id) if way == Way::Function => {
                reply.array().and(reply.bulk())?;
                Step::finish(field_in_reply(&mut reply)? == data(id))
            }
            Operation::Object(id) => {
                let (_kind, fields) = split_string(reply.bulk()?)?;
                Step::finish(field_in_record(fields)? == data(id))
            }
            Operation::List(id) if way.calls_functions() => {
                let edges = (0..reply.array()?).map(|_| {
                    reply.array()?;
                    Some((
                        reply.integer()?,
                        reply.integer()?,
                        field_in_reply(&mut reply)?,
                    ))
                });
                Step::finish(self.are_right(id, edges))
            }
            Operation::List(id) => {
                // Each entry of a short list is a time and an id.
                let entries = reply.bulk()?.as_chunks().0.iter().take(LIMIT as usize);
                let ends: Vec<_> = entries.map(|&it| u128::from_be_bytes(it) as i64).collect();
                let key = |to| format!("tao:edge:{id}:{KIND}:{to}");
                get_many(output, &Vec::from_iter(ends.iter().map(key)));
                *operation = Operation::Edges(id, ends);
                Step::ASKED
            }
            Operation::Edges(id, ref ends) => {
                reply.array()?;
                let edges = ends.iter().map(|&to| {
                    let (time, fields) = reply.bulk()?.split_first_chunk()?;
                    Some((to, i64::from_le_bytes(*time), field_in_record(fields)?))
                });
                Step::finish(self.are_right(id, edges))
            }
        }
    }
}

fn data(id: u32) -> [u8; 32] {
    let mut data = [b'.'; 32];
    data[..4].copy_from_slice(&id.to_le_bytes());
    data
}

/// The value of the only field in a map.
fn field_in_reply<'a>(reply: &mut Reply<'a>) -> Option<&'a [u8]> {
    reply.map().filter(|&pairs| pairs == 1)?;
    reply.bulk().and(reply.bulk())
}

/// The value of the first field, as fields are stored.
fn field_in_record(fields: &[u8]) -> Option<&[u8]> {
    let (_name, rest) = split_string(fields)?;
    Some(split_string(rest)?.0)
}

fn split_string(record: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = record.split_first_chunk()?;
    rest.split_at_checked(u32::from_le_bytes(*length) as usize)
}
