//! Where Valkey is.

use std::{env, path::PathBuf};

use crate::Error;

/// The path of `valkey-server`, `valkey-cli` or the like: where `scripts/setup` puts it, or on the `PATH`.
pub fn valkey_program(name: &str) -> Result<PathBuf, Error> {
    let cache = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty());
    let cache = (cache.map(PathBuf::from)).or_else(|| Some(env::home_dir()?.join(".cache")));
    let installed = cache.map(|cache| cache.join("hither/valkey/bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    (installed.into_iter().chain(env::split_paths(&path)))
        .map(|directory| directory.join(name))
        .find(|program| program.is_file())
        .ok_or_else(|| Error::NoValkey(name.to_owned()))
}
