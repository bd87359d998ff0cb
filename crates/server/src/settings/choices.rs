//! The settings whose value is one of a few words.

use clap::ValueEnum;
use hither_journal::Policy;

use super::Value;

/// When the log is synced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Fsync {
    /// Before any reply that shows a write.
    Always,
    /// Within a second.
    #[default]
    Everysec,
    /// When the kernel chooses. Redis calls this `no`.
    #[value(alias = "no")]
    Never,
}

impl Fsync {
    /// As the flag has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Always => "always",
            Self::Everysec => "everysec",
            Self::Never => "never",
        }
    }
}

impl From<Fsync> for Policy {
    fn from(fsync: Fsync) -> Self {
        match fsync {
            Fsync::Always => Self::Always,
            Fsync::Everysec => Self::EverySecond,
            Fsync::Never => Self::Never,
        }
    }
}

/// The least important lines that are logged. The aliases are Redis's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
#[allow(missing_docs, reason = "the help would list each on a line of its own")]
pub enum LogLevel {
    #[value(alias = "nothing")]
    Off,
    Error,
    #[value(alias = "warning")]
    Warn,
    #[value(alias = "notice")]
    Info,
    #[value(alias = "verbose")]
    Debug,
}

/// How a line of the log is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[allow(missing_docs, reason = "the help would list each on a line of its own")]
pub enum LogFormat {
    Text,
    Json,
}

macro_rules! shown_as_chosen {
    ($($kind:ty),*) => {$(
        impl Value for $kind {
            fn text(&self) -> String {
                let choice = self.to_possible_value();
                choice.map(|it| it.get_name().to_owned()).unwrap_or_default()
            }

            fn redis_text(&self) -> String {
                let choice = self.to_possible_value();
                let alias = choice.and_then(|it| it.get_name_and_aliases().last().map(str::to_owned));
                alias.unwrap_or_default()
            }
        }
    )*};
}

shown_as_chosen!(Fsync, LogLevel, LogFormat);
