//! What a tenant has done. A connection counts by itself, and adds its count once for each batch.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, Default)]
        pub(crate) struct Tally {
            $($(#[$doc])* pub $name: u64,)*
        }

        #[derive(Debug, Default)]
        pub(crate) struct Usage {
            $($name: AtomicU64,)*
        }

        impl Usage {
            #[inline]
            pub fn add(&self, tally: Tally) {
                $(if tally.$name > 0 {
                    self.$name.fetch_add(tally.$name, Relaxed);
                })*
            }

            pub fn total(&self) -> Tally {
                Tally { $($name: self.$name.load(Relaxed),)* }
            }
        }
    };
}

counters! {
    commands,
    /// Commands that were answered with an error.
    errors,
    /// Keys that were read and found.
    hits,
    /// Keys that were read and absent.
    misses,
    writes,
    conflicts,
    bytes_in,
    bytes_out,
    logins,
    /// Logins that the quota of connections refused.
    refused_logins,
}

impl Usage {
    #[inline]
    pub fn add_bytes(&self, bytes_in: u64, bytes_out: u64) {
        self.add(Tally {
            bytes_in,
            bytes_out,
            ..Tally::default()
        });
    }
}
