//! `COMMAND COUNT` and `COMMAND LIST`.

use hither_resp::{Args, Writer};
use hither_store::Transaction;

use super::{info::categories, top_level};
use crate::{Error, Glob, Keyword, Outcome, work::KEY_NS};

enum Filter<'a> {
    Pattern(Glob<'a>),
    Category(&'a [u8]),
    /// No command comes from a module.
    Module,
}

impl<'a> Filter<'a> {
    fn parse(words: Args<'a>) -> Result<Self, Error> {
        if words.is_empty() {
            return Ok(Self::Pattern(Glob::new(b"*")));
        }
        if words.len() != 3 || !words.at(0).eq_ignore_ascii_case(b"filterby") {
            return Err(Error::syntax());
        }
        match Keyword::new(words.at(1)).name() {
            b"pattern" => Ok(Self::Pattern(Glob::ignoring_case(words.at(2)))),
            b"aclcat" => Ok(Self::Category(words.at(2))),
            b"module" => Ok(Self::Module),
            _ => Err(Error::syntax()),
        }
    }
}

pub(crate) async fn count(_: &mut Transaction, _: Args<'_>, out: &mut Writer) -> Outcome {
    out.integer(top_level().count() as i64);
    Ok(())
}

pub(crate) async fn list(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let filter = Filter::parse(args.skip(2))?;
    let array = out.defer_array();
    let mut written = 0;
    for spec in crate::all() {
        let wanted = match filter {
            Filter::Pattern(glob) => glob.matches(transaction, spec.name.as_bytes()).await,
            Filter::Category(name) => categories(spec)
                .iter()
                .any(|category| category.as_bytes()[1..].eq_ignore_ascii_case(name)),
            Filter::Module => false,
        };
        if wanted {
            out.bulk(spec.name);
            written += 1;
        }
        transaction.pace(KEY_NS).await;
    }
    out.finish_array(array, written);
    Ok(())
}
