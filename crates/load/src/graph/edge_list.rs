//! Edge lists as SNAP, spreadsheets and data frames write them. A line that is not understood is an
//! error that names it: only blank lines, comments and the headings before the first edge are skipped.

/// Why a file gives no graph.
#[derive(Debug, thiserror::Error)]
pub enum EdgeListError {
    /// The system refused.
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    /// It is an archive, a workbook or the like.
    #[error("it is not a text file; unpack it, or save it as CSV")]
    NotText,
    /// It holds only comments, headings or loops.
    #[error("it has no edges; an edge is a line with the numbers of two nodes, such as \"0 1\"")]
    NoEdges,
    /// A line is not an edge.
    #[error(
        "line {number}: expected two node ids, each written in digits alone, but found {text:?}; put # before a line that is not an edge"
    )]
    BadLine {
        /// Counted from 1.
        number: usize,
        /// The start of the line.
        text: String,
    },
}

/// More lines of words than this are not titles but edges between names.
const MOST_HEADINGS: usize = 5;

pub(super) fn parse(bytes: &[u8]) -> Result<Vec<[u128; 2]>, EdgeListError> {
    let text = decode(bytes)?.replace("\r\n", "\n");
    let (mut edges, mut columns, mut headings) = (Vec::new(), [0, 1], 0);
    for (index, line) in text.split(['\n', '\r']).enumerate() {
        let line = line.trim_start_matches('\u{feff}');
        let fields = fields(line);
        if fields.iter().all(|field| field.is_empty()) || is_comment(fields[0]) {
            continue;
        }
        match columns.map(|column| fields.get(column).and_then(|field| id(field))) {
            [Some(from), Some(to)] => edges.push([from, to]),
            _ if edges.is_empty() && headings < MOST_HEADINGS && is_heading(&fields) => {
                headings += 1;
                columns = named_columns(&fields).unwrap_or(columns);
            }
            _ => {
                let (number, text) = (index + 1, line.trim().chars().take(60).collect());
                return Err(EdgeListError::BadLine { number, text });
            }
        }
    }
    match edges.iter().any(|[from, to]| from != to) {
        true => Ok(edges),
        false => Err(EdgeListError::NoEdges),
    }
}

/// Ids are ASCII, so text in any other 8-bit encoding loses nothing that matters.
fn decode(bytes: &[u8]) -> Result<String, EdgeListError> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        Ok(String::from_utf16_lossy(&units))
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ if bytes.contains(&0) => Err(EdgeListError::NotText),
        _ => Ok(String::from_utf8_lossy(bytes).into_owned()),
    }
}

/// A line is split at one kind of separator only, so that `1,234;5` is an error and not two edges' worth
/// of numbers.
fn fields(line: &str) -> Vec<&str> {
    let line = line.trim();
    let is_data = |&(at, _): &(usize, &str)| line[..at].ends_with(char::is_whitespace);
    let line = &line[..line
        .match_indices('#')
        .find(is_data)
        .map_or(line.len(), |it| it.0)];
    let words = || line.split_whitespace().map(unquote);
    if words().take(2).filter_map(id).count() == 2 {
        return words().collect();
    }
    match ['\t', ';', '|', ',']
        .into_iter()
        .find(|&it| line.contains(it))
    {
        Some(separator) => line.split(separator).map(unquote).collect(),
        None => words().collect(),
    }
}

/// A quote without its partner stays, so that `"1,234"` does not pass for two ids.
fn unquote(field: &str) -> &str {
    let field = field.trim();
    let inside = |quote| field.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(field).trim()
}

/// Data frames write whole numbers as `7.0` in a column that also has gaps. `7.000` may be seven thousand.
fn id(field: &str) -> Option<u128> {
    let whole = field
        .strip_suffix(".0")
        .or_else(|| field.strip_suffix(".00"));
    whole.unwrap_or(field).parse().ok()
}

fn is_comment(first_field: &str) -> bool {
    let first_field = first_field.trim_start_matches('"');
    ["#", "%", "//", "```"]
        .iter()
        .any(|mark| first_field.starts_with(mark))
}

/// A heading has words where an edge has numbers. A line with one of each is a damaged edge.
fn is_heading(fields: &[&str]) -> bool {
    let mut filled = fields.iter().filter(|field| !field.is_empty()).take(2);
    filled.all(|field| id(field).is_none())
        && fields.iter().any(|it| it.contains(char::is_alphabetic))
}

/// Where a header row puts the two ends of an edge: under their usual names, or else in its first two
/// named columns, which passes over a data frame's unnamed index.
fn named_columns(header: &[&str]) -> Option<[usize; 2]> {
    let find = |names: &[&str]| {
        header.iter().position(|field| {
            let field = field.to_ascii_lowercase().replace([' ', '_', '-'], "");
            names.contains(&field.trim_end_matches("id").trim_end_matches("node"))
        })
    };
    let usual = find(&["source", "src", "from"]).zip(find(&["target", "dst", "destination", "to"]));
    let mut named = (0..header.len()).filter(|&column| !header[column].is_empty());
    usual
        .or_else(|| named.next().zip(named.next()))
        .map(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_edges() {
        let utf16 = "\u{feff}1\t20\r\n20\t3"
            .encode_utf16()
            .flat_map(u16::to_le_bytes);
        assert_eq!(
            parse(&utf16.collect::<Vec<_>>()).unwrap(),
            [[1, 20], [20, 3]]
        );
        for text in [
            "1 20\n20 3",
            "```\n1 20\n20 3\n```",
            "# Nodes: 3\n# FromNodeId\tToNodeId\n1\t20\n\n% note\n20\t3 # last\n",
            "\u{feff}1,20\r\n20, 3\r\n,\r\n",
            "  1   20\r20\t\t3\r",
            "Friends by year\n\nsource;target;weight\n1;20;0,5\n20;3;1,5\n",
            "\"a\",\"b\"\n\"1\",\"20\"\n\"20\",\"3\"\n",
            "1 20 {'weight': 1, 'since': 2}\n20 3 {}\n",
            ",a,b\n0,1.0,20.0\n1,20.0,3.0\n",
            "id,Weight,To,from_node\n7,1,20,1\n8,1,3,20\n",
        ] {
            assert_eq!(
                parse(text.as_bytes()).unwrap(),
                [[1, 20], [20, 3]],
                "{text:?}"
            );
        }
    }

    #[test]
    fn what_is_not_an_edge_is_named() {
        for (text, expected) in [
            ("# c\r\n1 2\r\n3\r\n", "line 3: "),
            ("1 x\n1 2", "line 1: "),
            ("1 2\nsource target", "line 2: "),
            ("-1 -2\n1 2", "line 1: "),
            ("1 2\n1.5 2", "line 2: "),
            ("1,2\n3,,4", "line 2: "),
            ("1,234\t5", "line 1: "),
            ("\"1,234\",5", "line 1: "),
            ("a b\nb c\nc d\nd e\ne f\nf g\n", "line 6: "),
            ("# nothing\n", "no edges"),
            ("4 4\n", "no edges"),
            ("\x1f\u{8b}\x08\0", "not a text file"),
        ] {
            let error = parse(text.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(expected), "{text:?}: {error}");
        }
    }
}
