//! Where the programs that `scripts/setup` installs are.

use std::{env, path::PathBuf};

use crate::Error;

/// The path of `valkey-server`, `valkey-cli` or the like: where `scripts/setup` puts it, or on the `PATH`.
pub fn valkey_program(name: &str) -> Result<PathBuf, Error> {
    let path = env::var_os("PATH").unwrap_or_default();
    find("valkey", name, env::split_paths(&path))
}

/// The path of the Python that has redis-py.
pub fn python_program() -> Result<PathBuf, Error> {
    find("python", "python", std::iter::empty())
}

fn find(
    part: &'static str,
    name: &str,
    elsewhere: impl Iterator<Item = PathBuf>,
) -> Result<PathBuf, Error> {
    let cache = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty());
    let cache = (cache.map(PathBuf::from)).or_else(|| Some(env::home_dir()?.join(".cache")));
    let installed = cache.map(|cache| cache.join("hither").join(part).join("bin"));
    (installed.into_iter().chain(elsewhere))
        .map(|directory| directory.join(name))
        .find(|program| program.is_file())
        .ok_or_else(|| Error::NotInstalled {
            name: name.to_owned(),
            part,
        })
}
