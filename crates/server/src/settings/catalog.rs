//! The settings by name, for the configuration file and for `CONFIG`. All of it is read off the
//! one declaration.

use std::{error::Error, sync::LazyLock};

use clap::{
    Arg, Args, Command, FromArgMatches,
    error::{ContextKind, ContextValue},
};

use super::Settings;

/// The flags alone: the environment must not add to a value that is being checked.
static FLAGS: LazyLock<Command> = LazyLock::new(|| {
    Settings::augment_args(Command::new("serve").no_binary_name(true))
        .mut_args(|flag| flag.env(None))
});

/// The declaration of one setting.
#[derive(Clone, Copy)]
pub struct Setting(&'static Arg);

impl Setting {
    /// In the order of their declaration.
    pub fn all() -> impl Iterator<Item = Self> {
        let flags = FLAGS.get_arguments();
        flags.filter(|flag| flag.get_long().is_some()).map(Self)
    }

    /// By any of its names, in any case, with dashes or underscores.
    pub fn find(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase().replace('_', "-");
        Self::all().find(|setting| setting.names().any(|known| known == name))
    }

    /// Its flag, without the dashes in front.
    pub fn name(self) -> &'static str {
        self.0.get_long().unwrap_or_default()
    }

    /// Its own name, and then Redis's.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name()).chain(self.0.get_all_aliases().unwrap_or_default())
    }

    /// Its field of [`Settings`].
    pub fn field(self) -> &'static str {
        self.0.get_id().as_str()
    }

    /// The default settings but for this one, or else why it cannot have that value.
    pub fn parse(self, value: &str) -> Result<Settings, String> {
        let words = [format!("--{}={value}", self.name())];
        (FLAGS.clone().try_get_matches_from(words))
            .and_then(|matches| Settings::from_arg_matches(&matches))
            .map_err(|error| reason(&error))
    }
}

fn reason(error: &clap::Error) -> String {
    match (error.source(), error.get(ContextKind::ValidValue)) {
        (Some(cause), _) => cause.to_string(),
        (None, Some(ContextValue::Strings(valid))) if !valid.is_empty() => {
            format!("it is one of {}", valid.join(", "))
        }
        (None, _) => "it needs a value".to_owned(),
    }
}

/// Declares [`Settings`], and a way to its fields by name.
macro_rules! declare {
    ($(#[$own:meta])* pub struct Settings { $($(#[$each:meta])* pub $field:ident: $outer:ident $(<$inner:ty>)?,)* }) => {
        $(#[$own])*
        pub struct Settings {
            $($(#[$each])* pub $field: $outer $(<$inner>)?,)*
        }

        impl Settings {
            pub(crate) fn value(&self, setting: Setting) -> &dyn Value {
                match setting.field() {
                    $(stringify!($field) => &self.$field,)*
                    other => unreachable!("every flag is a field, and {other} is none"),
                }
            }
        }
    };
}

pub(super) use declare;
