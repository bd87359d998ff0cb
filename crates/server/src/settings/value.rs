//! What `CONFIG` needs to know about the type of a setting.

use std::{any::Any, net::IpAddr, path::PathBuf};

use super::{Live, LivePath};

/// The type of a field of [`Settings`](super::Settings).
pub(crate) trait Value: Any + Send + Sync {
    /// As `CONFIG GET` shows it, and as its flag would take it.
    fn text(&self) -> String;

    /// As `CONFIG GET` shows it under Redis's name.
    fn redis_text(&self) -> String {
        self.text()
    }

    /// Whether [`Self::assign`] has an effect.
    fn is_live(&self) -> bool {
        false
    }

    /// Takes on the value of the same field of other settings.
    fn assign(&self, _other: &dyn Value) {}
}

fn same_type<T: Value>(value: &dyn Value) -> Option<&T> {
    (value as &dyn Any).downcast_ref()
}

macro_rules! shown_as_displayed {
    ($($kind:ty),*) => {$(
        impl Value for $kind {
            fn text(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

shown_as_displayed!(u16, u32, u64, i64, usize, String, IpAddr);

impl Value for bool {
    fn text(&self) -> String {
        if *self { "yes" } else { "no" }.to_owned()
    }
}

impl Value for PathBuf {
    fn text(&self) -> String {
        self.display().to_string()
    }
}

impl<T: Value> Value for Option<T> {
    fn text(&self) -> String {
        self.as_ref().map(T::text).unwrap_or_default()
    }

    fn redis_text(&self) -> String {
        self.as_ref().map(T::redis_text).unwrap_or_default()
    }

    /// What was left out at the start has nothing running that could follow a change.
    fn is_live(&self) -> bool {
        self.as_ref().is_some_and(T::is_live)
    }

    fn assign(&self, other: &dyn Value) {
        if let (Some(own), Some(Some(other))) = (self, same_type::<Self>(other)) {
            own.assign(other);
        }
    }
}

impl<T: Value + Copy> Value for Live<T> {
    fn text(&self) -> String {
        self.get().text()
    }

    fn redis_text(&self) -> String {
        self.get().redis_text()
    }

    fn is_live(&self) -> bool {
        true
    }

    fn assign(&self, other: &dyn Value) {
        same_type::<Self>(other).inspect(|other| self.set(other.get()));
    }
}

impl Value for LivePath {
    fn text(&self) -> String {
        self.get().text()
    }

    fn is_live(&self) -> bool {
        true
    }

    fn assign(&self, other: &dyn Value) {
        same_type::<Self>(other).inspect(|other| self.set(other.get()));
    }
}
