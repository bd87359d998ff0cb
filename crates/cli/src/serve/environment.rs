//! The `HITHER_*` variables that mean nothing. A typing error in one would otherwise go unnoticed.

use std::{env, ffi::OsStr};

use clap::{Arg, Args, Command};

const PREFIX: &str = "HITHER_";
/// Those that are no flag of `serve`.
const OTHERS: [&str; 3] = ["HITHER_PASSWORD", "HITHER_SOURCE_PASSWORD", "HITHER_URL"];

/// Values are not shown: the variable may be a misspelt password.
pub fn warn_of_unknown_variables() {
    let command = super::Args::augment_args(Command::new("serve"));
    let flags = command.get_arguments().filter_map(Arg::get_env);
    let known = Vec::from_iter(flags.filter_map(OsStr::to_str).chain(OTHERS));
    for (variable, _) in env::vars_os() {
        let variable = &*variable.to_string_lossy();
        let upper = variable.to_ascii_uppercase();
        if upper.starts_with(PREFIX) && !known.contains(&variable) {
            let nearest = crate::usage::nearest(&upper, known.iter().copied());
            tracing::warn!(variable, nearest, "ignored a variable that is no setting");
        }
    }
}
