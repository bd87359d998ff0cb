//! What a command does to its connection, which decides whether others can share that connection.

use crate::{Protocol, Words};

const LONGEST_NAME_BYTES: usize = b"punsubscribe".len();

pub(crate) enum Nature {
    /// One prompt reply, and no trace on the connection.
    Plain,
    /// The same, but it is about the connection or may wait, and so never goes in a datagram.
    Streamed,
    Empty,
    /// Later requests on the connection wait for as long as it does.
    Blocking,
    Changing(Change),
    /// Replies would no longer match requests one for one.
    Refused(&'static str),
}

/// How a command changes its connection, if it succeeds.
#[derive(Clone)]
pub(crate) enum Change {
    Multi,
    Exec,
    Discard,
    Watch,
    Unwatch,
    Reset,
    Settings(Box<Settings>),
    /// `DATAGRAM`, which replaces any token that the client has obtained for itself.
    Token,
    /// Something that a new connection does not get back, such as `CLIENT TRACKING`.
    Other,
}

impl Change {
    /// Whether the connection's token for datagrams may be worthless afterwards.
    pub fn ends_token(&self) -> bool {
        match self {
            Self::Reset | Self::Token => true,
            Self::Settings(settings) => settings.login.is_some(),
            _ => false,
        }
    }
}

/// What a new connection gets back. `None` leaves a setting as it is.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub database: Option<u32>,
    pub protocol: Option<Protocol>,
    pub login: Option<(Option<String>, String)>,
    pub name: Option<String>,
}

impl Nature {
    pub fn of(command: &Words) -> Self {
        let mut words = command.iter();
        let Some(name) = words.next() else {
            return Self::Empty;
        };
        let mut buffer = [0; LONGEST_NAME_BYTES];
        let is_alone = command.count() == 1;
        Self::Changing(match lower(name, &mut buffer) {
            b"blpop" | b"brpop" | b"brpoplpush" | b"blmove" | b"blmpop" | b"bzpopmin"
            | b"bzpopmax" | b"bzmpop" | b"waitkey" => return Self::Blocking,
            b"xread" | b"xreadgroup" if words.any(|it| it.eq_ignore_ascii_case(b"block")) => {
                return Self::Blocking;
            }
            b"subscribe" | b"psubscribe" | b"ssubscribe" | b"unsubscribe" | b"punsubscribe"
            | b"sunsubscribe" => {
                return Self::Refused("subscriptions have their own methods: use `subscribe`");
            }
            b"monitor" | b"sync" | b"psync" => {
                return Self::Refused("this client cannot follow MONITOR, SYNC or PSYNC");
            }
            b"client" => return client(words),
            b"multi" if is_alone => Change::Multi,
            b"exec" if is_alone => Change::Exec,
            b"discard" if is_alone => Change::Discard,
            b"watch" => Change::Watch,
            b"unwatch" => Change::Unwatch,
            b"reset" => Change::Reset,
            b"quit" | b"attach" => Change::Other,
            b"datagram" => Change::Token,
            b"select" => settings(|it| it.database = words.next().and_then(number)),
            b"auth" => settings(|it| it.login = login(words)),
            b"hello" if !is_alone => settings(|it| hello(words, it)),
            b"hello" | b"wait" | b"waitaof" | b"shutdown" => return Self::Streamed,
            _ => return Self::Plain,
        })
    }
}

fn client<'a>(mut words: impl Iterator<Item = &'a [u8]>) -> Nature {
    let mut buffer = [0; LONGEST_NAME_BYTES];
    match lower(words.next().unwrap_or_default(), &mut buffer) {
        b"setname" => Nature::Changing(settings(|it| it.name = words.next().map(text))),
        b"tracking" | b"caching" => Nature::Changing(Change::Other),
        b"reply" => Nature::Refused("this client needs every reply, so it refuses CLIENT REPLY"),
        _ => Nature::Streamed,
    }
}

fn hello<'a>(mut words: impl Iterator<Item = &'a [u8]>, settings: &mut Settings) {
    settings.protocol = Some(match words.next() {
        Some(b"2") => Protocol::Resp2,
        _ => Protocol::Resp3,
    });
    while let Some(option) = words.next() {
        match option.eq_ignore_ascii_case(b"auth") {
            true => settings.login = login(words.by_ref().take(2)),
            false => settings.name = words.next().map(text),
        }
    }
}

fn login<'a>(mut words: impl Iterator<Item = &'a [u8]>) -> Option<(Option<String>, String)> {
    let first = text(words.next()?);
    Some(match words.next() {
        Some(password) => (Some(first), text(password)),
        None => (None, first),
    })
}

fn settings(fill: impl FnOnce(&mut Settings)) -> Change {
    let mut settings = Box::default();
    fill(&mut settings);
    Change::Settings(settings)
}

/// The word in lower case, or nothing if it is longer than any that matters.
fn lower<'a>(word: &[u8], buffer: &'a mut [u8; LONGEST_NAME_BYTES]) -> &'a [u8] {
    let Some(lower) = buffer.get_mut(..word.len()) else {
        return &[];
    };
    lower.copy_from_slice(word);
    lower.make_ascii_lowercase();
    lower
}

fn text(word: &[u8]) -> String {
    String::from_utf8_lossy(word).into_owned()
}

fn number(word: &[u8]) -> Option<u32> {
    str::from_utf8(word).ok()?.parse().ok()
}
