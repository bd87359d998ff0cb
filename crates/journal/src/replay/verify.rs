//! Reading records without applying them, which needs next to no memory.

use crate::{
    Error,
    format::{Edit, Input, Record, peek_string},
};

/// What a tenant's stream of keys holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Records that set, change or remove keys. In a backup there is one for each key.
    pub changes: u64,
}

pub(crate) fn verify(input: &mut Input<'_>) -> Result<Tally, Error> {
    let mut changes = 0;
    while !input.is_at_end()? {
        let mut rest = input.ahead();
        if peek_string(&mut rest).is_some() {
            input.skip(input.ahead().len() - rest.len());
            changes += 1;
            continue;
        }
        match Record::read(input)? {
            Record::String { mut length, .. } | Record::Append { mut length, .. } => {
                while length > 0 {
                    length -= input.piece(length)?.len();
                }
            }
            Record::Collection { .. } => while Edit::read(input)?.is_some() {},
            Record::Delete(_) | Record::Flush(_) | Record::Clear => {}
            Record::Saved(..) | Record::Version(_) => continue,
        }
        changes += 1;
    }
    Ok(Tally { changes })
}
