//! Where the programs that `scripts/setup` installs are.

use std::{env, path::PathBuf};

use crate::Error;

/// The path of `valkey-server`, `valkey-cli` or the like: where `scripts/setup` puts it, or on the `PATH`.
pub fn valkey_program(name: &str) -> Result<PathBuf, Error> {
    program("valkey", name)
}

/// The path of a program that `scripts/setup PART` installs unless it is on the `PATH`.
pub fn program(part: &'static str, name: &str) -> Result<PathBuf, Error> {
    let path = env::var_os("PATH").unwrap_or_default();
    find(part, name, env::split_paths(&path))
}

/// The directory `name` in the cache of `scripts/setup`.
pub fn installed_directory(name: &str) -> Option<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty());
    let cache = (cache.map(PathBuf::from)).or_else(|| Some(env::home_dir()?.join(".cache")))?;
    Some(cache.join("hither").join(name))
}

/// The path of the Python that has redis-py.
pub fn python_program() -> Result<PathBuf, Error> {
    find("python", "python", std::iter::empty())
}

/// The path of the Python that has Plasma and the other peers of the benchmarks.
pub fn benchmark_python() -> Result<PathBuf, Error> {
    find("plasma", "python", std::iter::empty())
}

/// The path of the Python that has scikit-learn and bcrypt.
pub fn learning_python() -> Result<PathBuf, Error> {
    find("learning", "python", std::iter::empty())
}

fn find(
    part: &'static str,
    name: &str,
    elsewhere: impl Iterator<Item = PathBuf>,
) -> Result<PathBuf, Error> {
    let installed = installed_directory(part).map(|directory| directory.join("bin"));
    (installed.into_iter().chain(elsewhere))
        .map(|directory| directory.join(name))
        .find(|program| program.is_file())
        .ok_or_else(|| Error::NotInstalled {
            name: name.to_owned(),
            part,
        })
}
