//! The patterns after `BY` and `GET` in `SORT`, which lead from an element to another key.

use hither_limits::KEY_BYTES;
use hither_store::{Entry, Item, Kind, Transaction};

use crate::work::member_ns;

/// Bytes that the store holds.
#[derive(Clone, Copy)]
pub(super) enum Text {
    Member(Item),
    Value(Entry),
}

impl Text {
    pub fn bytes(self, transaction: &Transaction) -> &[u8] {
        match self {
            Self::Member(item) => item.member(transaction),
            Self::Value(entry) => transaction.bytes(entry),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Pattern<'a> {
    /// `#`.
    Element,
    /// One without a star.
    Nothing,
    /// `before*after`, or `before*after->field`.
    Key {
        before: &'a [u8],
        after: &'a [u8],
        field: Option<&'a [u8]>,
    },
}

impl<'a> Pattern<'a> {
    /// It looks no further than the longest key, since the rest could only name one that is absent.
    pub fn parse(word: &'a [u8]) -> Self {
        if word == b"#" {
            return Self::Element;
        }
        let Some(star) = word
            .iter()
            .take(KEY_BYTES + 1)
            .position(|&byte| byte == b'*')
        else {
            return Self::Nothing;
        };
        let (before, rest) = (&word[..star], &word[star + 1..]);
        let arrow = rest
            .windows(2)
            .take(KEY_BYTES + 1)
            .position(|pair| pair == b"->");
        let (after, field) = match arrow {
            Some(arrow) if arrow + 2 < rest.len() => (&rest[..arrow], Some(&rest[arrow + 2..])),
            _ => (rest, None),
        };
        Self::Key {
            before,
            after,
            field,
        }
    }

    /// What it leads to from `element`. A key of another kind counts as absent. `key` is scratch space.
    pub async fn follow(
        self,
        transaction: &mut Transaction,
        element: Text,
        key: &mut Vec<u8>,
    ) -> Option<Text> {
        let Self::Key {
            before,
            after,
            field,
        } = self
        else {
            return matches!(self, Self::Element).then_some(element);
        };
        let parts = [before, element.bytes(transaction), after];
        if parts.iter().map(|part| part.len()).sum::<usize>() > KEY_BYTES {
            return None;
        }
        key.clear();
        parts.iter().for_each(|part| key.extend_from_slice(part));
        let work_ns = member_ns(key) + field.map_or(0, member_ns);
        transaction.pace(work_ns).await;
        let entry = match field {
            Some(field) => {
                let hash = transaction.collection(key, Kind::Hash).ok()?;
                hash.find(transaction, field)?.value_entry()
            }
            None => transaction
                .get(key)
                .filter(|entry| entry.kind() == Kind::String)?,
        };
        Some(Text::Value(entry))
    }
}
