//! The table's notation for arguments, read into the tree that `COMMAND DOCS` sends.
//!
//! `WORD` is typed as it stands and `word` names a value. `[a]` is optional, `a|b` is a choice,
//! `<a>` only groups, and `[a ...]` repeats.

use std::iter::Peekable;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Value(&'static str),
    /// Nothing but the token.
    Token,
    OneOf(Vec<Argument>),
    Block(Vec<Argument>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Argument {
    pub shape: Shape,
    /// The keyword that comes first.
    pub token: Option<&'static str>,
    pub optional: bool,
    pub multiple: bool,
    /// Whether the keyword comes again with each repetition.
    pub repeats_token: bool,
}

impl Argument {
    fn new(shape: Shape) -> Self {
        Self {
            shape,
            token: None,
            optional: false,
            multiple: false,
            repeats_token: false,
        }
    }

    /// One argument that stands for all of `arguments`.
    fn join(arguments: Vec<Self>, shape: fn(Vec<Self>) -> Shape) -> Self {
        match <[Self; 1]>::try_from(arguments) {
            Ok([only]) => only,
            Err(arguments) => Self::new(shape(arguments)),
        }
    }

    /// One argument for a sequence. In `LIMIT offset count` the keyword belongs to the whole.
    fn block(mut parts: Vec<Self>) -> Self {
        let is_value = |part: &Self| matches!(part.shape, Shape::Value(_)) && !part.optional;
        let token = match &mut parts[..] {
            [first, _, ..] if is_value(first) => first.token.take(),
            _ => return Self::join(parts, Shape::Block),
        };
        Self {
            token,
            ..Self::new(Shape::Block(parts))
        }
    }
}

pub(super) fn parse(syntax: &'static str) -> Vec<Argument> {
    const MARKS: [char; 6] = ['[', ']', '<', '>', '|', ' '];
    let words = syntax.split_inclusive(MARKS).flat_map(|piece| {
        let (word, mark) = piece.split_at(piece.trim_end_matches(MARKS).len());
        [word, mark.trim()]
    });
    sequence(&mut words.filter(|word| !word.is_empty()).peekable())
}

fn sequence(words: &mut Peekable<impl Iterator<Item = &'static str>>) -> Vec<Argument> {
    let mut arguments = Vec::new();
    while let Some(word) = words.next_if(|word| !matches!(*word, "]" | ">" | "|" | "...")) {
        let argument = match word {
            "[" => Argument {
                optional: true,
                ..group(words)
            },
            "<" => group(words),
            _ if word.starts_with(char::is_uppercase) => Argument {
                token: Some(word),
                ..Argument::new(Shape::Token)
            },
            _ => Argument::new(Shape::Value(word)),
        };
        append(&mut arguments, argument);
    }
    arguments
}

/// What stands between two brackets, the first of which has been read.
fn group(words: &mut Peekable<impl Iterator<Item = &'static str>>) -> Argument {
    let mut choices = vec![Argument::block(sequence(words))];
    while words.next_if_eq(&"|").is_some() {
        choices.push(Argument::block(sequence(words)));
    }
    let mut argument = Argument::join(choices, Shape::OneOf);
    argument.multiple |= words.next_if_eq(&"...").is_some();
    words.next();
    argument
}

fn append(arguments: &mut Vec<Argument>, mut next: Argument) {
    if next.optional && next.multiple {
        // `a b [a b ...]` is one argument that is required and repeats.
        let repeated: Vec<&Shape> = match &next.shape {
            Shape::Block(parts) => parts.iter().map(|part| &part.shape).collect(),
            shape => vec![shape],
        };
        let start = arguments.len().saturating_sub(repeated.len());
        if arguments[start..].iter().map(|it| &it.shape).eq(repeated) {
            next.repeats_token = next.token.is_some();
            (next.token, next.optional) = (arguments[start].token, false);
            arguments.truncate(start);
        }
    } else if next.token.is_none() && !next.optional {
        let keyword = arguments.pop_if(|last| last.shape == Shape::Token && !last.optional);
        next.token = keyword.and_then(|keyword| keyword.token);
    }
    arguments.push(next);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spell_all(arguments: &[Argument], separator: &str) -> String {
        arguments
            .iter()
            .map(spell)
            .collect::<Vec<_>>()
            .join(separator)
    }

    fn spell(argument: &Argument) -> String {
        let token = argument.token.unwrap_or_default();
        let value = match &argument.shape {
            Shape::Value(name) => (*name).to_owned(),
            Shape::Token => String::new(),
            Shape::Block(parts) => spell_all(parts, " "),
            Shape::OneOf(choices) if argument.optional && token.is_empty() => {
                spell_all(choices, "|")
            }
            Shape::OneOf(choices) => format!("<{}>", spell_all(choices, "|")),
        };
        let text = format!("{token} {value}").trim().to_owned();
        match (argument.optional, argument.multiple) {
            (false, false) => text,
            (false, true) => format!("{text} [{value} ...]"),
            (true, false) => format!("[{text}]"),
            (true, true) if token.is_empty() => format!("[{text} ...]"),
            (true, true) if argument.repeats_token => format!("[{text} [{text} ...]]"),
            (true, true) => format!("[{text} [{value} ...]]"),
        }
    }

    #[test]
    fn every_row_reads_back_as_it_was_written() {
        for spec in crate::all() {
            assert_eq!(spell_all(&parse(spec.syntax), " "), spec.syntax);
        }
    }

    #[test]
    fn repeated_pairs_are_one_required_block() {
        let pair = ["key", "value"].map(|name| Argument::new(Shape::Value(name)));
        let expected = Argument {
            multiple: true,
            ..Argument::new(Shape::Block(pair.into()))
        };
        assert_eq!(parse("key value [key value ...]"), [expected]);
    }
}
