//! `SORT` and `SORT_RO`.

use hither_resp::{Args, Writer, parse_double};
use hither_store::{Collection, Kind, Transaction, Value};

use super::{
    End,
    pattern::{Pattern, Text},
    storing::{self, Copied, store_result},
    walk::Walk,
};
use crate::{
    Error, Options, Outcome, integer,
    options::before_nul,
    pile::Pile,
    reply::Meter,
    reply_entry,
    sorting::{self, Sortable},
    work::{ITEM_NS, MEMBER_NS, member_ns, number_ns, value_ns},
};

struct Query<'a> {
    /// What to sort by, if anything.
    by: Option<Pattern<'a>>,
    from: End,
    alphabetic: bool,
    offset: usize,
    count: usize,
    /// Where the patterns after `GET` stand among `words`.
    gets: Pile<usize>,
    words: Args<'a>,
    destination: Option<&'a [u8]>,
}

impl<'a> Query<'a> {
    async fn parse(
        transaction: &mut Transaction,
        words: Args<'a>,
        may_store: bool,
    ) -> Result<Self, Error> {
        let mut query = Self {
            by: Some(Pattern::Element),
            from: End::Front,
            alphabetic: false,
            offset: 0,
            count: usize::MAX,
            gets: Pile::new(),
            words,
            destination: None,
        };
        let mut options = Options::new(words);
        while let Some(option) = options.next(transaction).await {
            match option.name() {
                b"asc" => query.from = End::Front,
                b"desc" => query.from = End::Back,
                b"alpha" => query.alphabetic = true,
                b"limit" => {
                    let (offset, count) = (options.value()?, options.value()?);
                    query.offset = integer(offset)?.try_into().unwrap_or(0);
                    query.count = integer(count)?.try_into().unwrap_or(usize::MAX);
                }
                b"store" if may_store => query.destination = Some(options.value()?),
                b"by" => {
                    // One pattern without a star turns sorting off, whatever follows it.
                    let word = options.value()?;
                    let has_star = |pattern: &Pattern| matches!(pattern, Pattern::Key { .. });
                    query.by = query.by.and(Some(Pattern::parse(word)).filter(has_star));
                    transaction.pace(member_ns(word)).await;
                }
                b"get" => {
                    options.value()?;
                    let position = words.len() - options.left() - 1;
                    query.gets.push(transaction, position)?;
                }
                _ => return Err(Error::syntax()),
            }
        }
        Ok(query)
    }

    /// The results for each element.
    fn width(&self) -> usize {
        self.gets.len().max(1)
    }

    async fn result(
        &self,
        transaction: &mut Transaction,
        element: Text,
        index: usize,
        key: &mut Vec<u8>,
    ) -> Option<Text> {
        let word = self
            .gets
            .get(index)
            .map_or(&b"#"[..], |&position| self.words.at(position));
        transaction.pace(member_ns(word)).await;
        Pattern::parse(word).follow(transaction, element, key).await
    }
}

struct Row {
    element: Text,
    number: f64,
    /// What orders rows whose numbers are equal.
    text: Option<Text>,
}

impl Sortable for Row {
    fn number(&self) -> f64 {
        self.number
    }

    fn text<'t>(&self, transaction: &'t Transaction) -> &'t [u8] {
        self.text.map_or(b"", |text| text.bytes(transaction))
    }
}

impl Row {
    async fn new(
        transaction: &mut Transaction,
        element: Text,
        weight: Option<Text>,
        alphabetic: bool,
    ) -> Result<Self, Error> {
        if alphabetic {
            // A missing key comes before the empty string.
            let number = f64::from(u8::from(weight.is_some()));
            return Ok(Self {
                element,
                number,
                text: weight,
            });
        }
        let digits = weight.map_or(&b"0"[..], |weight| before_nul(weight.bytes(transaction)));
        let number = parse_double(digits);
        transaction.pace(number_ns(digits)).await;
        let number = number
            .ok_or_else(|| Error::new("ERR One or more scores can't be converted into double"))?;
        Ok(Self {
            element,
            number,
            text: Some(element),
        })
    }
}

pub(crate) async fn sort(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    may_store: bool,
) -> Outcome {
    let mut query = Query::parse(transaction, args.skip(2), may_store).await?;
    let kind = transaction.get(args.at(1)).map(|entry| entry.kind());
    let kind = kind.filter(|kind| matches!(kind, Kind::Set | Kind::SortedSet));
    let source = transaction.collection(args.at(1), kind.unwrap_or(Kind::List))?;
    if query.by.is_none() && kind == Some(Kind::Set) && query.destination.is_some() {
        // A set's order is an accident, which should not become a list's.
        (query.by, query.alphabetic) = (Some(Pattern::Element), true);
    }
    let elements = match query.by {
        Some(by) => sorted(transaction, &source, by, &query).await?,
        None => unsorted(transaction, &source, &query).await?,
    };
    match query.destination {
        Some(key) => {
            let list = to_list(transaction, &elements, &query).await?;
            store_result(transaction, key, list, out)
        }
        None => reply(transaction, &elements, &query, out).await,
    }
}

fn next_element(transaction: &Transaction, source: &Collection, walk: &mut Walk) -> Option<Text> {
    walk.next(transaction).map(|item| match source.kind() {
        Kind::List => Text::Value(item.value_entry()),
        _ => Text::Member(item),
    })
}

async fn unsorted(
    transaction: &mut Transaction,
    source: &Collection,
    query: &Query<'_>,
) -> Result<Pile<Text>, Error> {
    let range = query.from.part(0..source.len(), query.offset, query.count);
    let mut elements = Pile::with_capacity(transaction, range.len())?;
    let mut walk = Walk::new(source, range, query.from);
    while let Some(element) = next_element(transaction, source, &mut walk) {
        elements.push(transaction, element)?;
        transaction.pace(ITEM_NS).await;
    }
    Ok(elements)
}

async fn sorted(
    transaction: &mut Transaction,
    source: &Collection,
    by: Pattern<'_>,
    query: &Query<'_>,
) -> Result<Pile<Text>, Error> {
    let mut rows = Pile::with_capacity(transaction, source.len())?;
    let (mut walk, mut key) = (Walk::all(source), Vec::new());
    while let Some(element) = next_element(transaction, source, &mut walk) {
        let weight = by.follow(transaction, element, &mut key).await;
        let row = Row::new(transaction, element, weight, query.alphabetic).await?;
        rows.push(transaction, row)?;
        transaction.pace(ITEM_NS).await;
    }
    let order = sorting::sort(transaction, &rows, query.from == End::Back).await?;
    let chosen = &order[End::Front.part(0..order.len(), query.offset, query.count)];
    let mut elements = Pile::with_capacity(transaction, chosen.len())?;
    for sorted in chosen {
        elements.push(transaction, rows[sorted.index].element)?;
        transaction.pace(MEMBER_NS).await;
    }
    Ok(elements)
}

async fn reply(
    transaction: &mut Transaction,
    elements: &[Text],
    query: &Query<'_>,
    out: &mut Writer,
) -> Outcome {
    let (mut meter, mut key) = (Meter::new(out), Vec::new());
    out.array(elements.len() * query.width());
    for &element in elements {
        for index in 0..query.width() {
            match query.result(transaction, element, index, &mut key).await {
                Some(Text::Value(entry)) => reply_entry(transaction, Some(entry), out),
                Some(member) => out.bulk(member.bytes(transaction)),
                None => out.null(),
            }
            meter.count(transaction, 0, out).await?;
        }
    }
    Ok(())
}

async fn to_list(
    transaction: &mut Transaction,
    elements: &[Text],
    query: &Query<'_>,
) -> Result<Collection, Error> {
    let (mut list, mut key, mut copy) =
        (Collection::new(Kind::List), Vec::new(), Copied::default());
    for &element in elements {
        for index in 0..query.width() {
            let result = query.result(transaction, element, index, &mut key).await;
            let bytes = result.map_or(&b""[..], |text| text.bytes(transaction));
            let work_ns = value_ns(bytes);
            let value = match result {
                Some(Text::Value(entry)) => Value::stored(transaction.shareable(entry).await?),
                _ => {
                    let bytes = copy.of(bytes);
                    storing::value(transaction, bytes).await?
                }
            };
            list.insert(transaction, list.len(), value)?;
            transaction.pace(work_ns).await;
        }
    }
    Ok(list)
}
