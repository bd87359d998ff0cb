//! Keeps the compiled JavaScript engine on disk, so that the next server need not compile it.
//!
//! The file is a seal and then the machine code. The seal is a digest of the module, of the
//! compiler's settings and of that code, so a file that is stale or damaged is simply replaced.

use std::{
    fs::{self, DirBuilder, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    path::Path,
};

use hither_limits::functions::COMPILED_BYTES;
use ring::digest::{Context, SHA256, SHA256_OUTPUT_LEN};
use wasmtime::Engine;

const FILE_NAME: &str = "javascript-engine";

/// Compiles `module` unless `directory` has the result. A cache that does not work only costs time.
pub fn precompile(engine: &Engine, module: &[u8], directory: &Path) -> wasmtime::Result<Vec<u8>> {
    let mut settings = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut settings);
    let seal = |artifact: &[u8]| {
        let mut digest = Context::new(&SHA256);
        for part in [&settings.finish().to_le_bytes(), module, artifact] {
            digest.update(part);
        }
        digest.finish()
    };
    let kept = read(&directory.join(FILE_NAME)).unwrap_or_default();
    if let Some((kept_seal, artifact)) = kept.split_at_checked(SHA256_OUTPUT_LEN)
        && kept_seal == seal(artifact).as_ref()
    {
        return Ok(artifact.to_vec());
    }
    let artifact = engine.precompile_module(module)?;
    let _ = write(directory, &[seal(&artifact).as_ref(), &artifact].concat());
    Ok(artifact)
}

/// The contents will run as machine code, so they count only if no other user could have written them.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    let metadata = file.metadata()?;
    if metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0 {
        file.take(COMPILED_BYTES as u64).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn write(directory: &Path, bytes: &[u8]) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory)?;
    let partial = directory.join(format!("{FILE_NAME}.{}", std::process::id()));
    let mut file = File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(&partial)?;
    let written = file
        .write_all(bytes)
        .and_then(|()| fs::rename(&partial, directory.join(FILE_NAME)));
    written.inspect_err(|_| _ = fs::remove_file(&partial))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn only_an_intact_private_file_for_the_same_module_is_reused() {
        let (engine, directory) = (
            crate::config::engine(crate::config::Image::Shared).unwrap(),
            tempfile::tempdir().unwrap(),
        );
        let path = directory.path().join(FILE_NAME);
        // Whether the file was written anew.
        let compiles = |text: &str| {
            let (module, before) = (wat::parse_str(text).unwrap(), File::open(&path).ok());
            let artifact = precompile(&engine, &module, directory.path()).unwrap();
            assert_eq!(artifact, engine.precompile_module(&module).unwrap());
            before.is_none_or(|file| file.metadata().unwrap().nlink() == 0)
        };
        assert!(compiles("(module)"));
        assert!(!compiles("(module)"));
        assert!(compiles("(module (func))"));

        let mut damaged = fs::read(&path).unwrap();
        *damaged.last_mut().unwrap() ^= 1;
        fs::write(&path, damaged).unwrap();
        assert!(compiles("(module (func))"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).unwrap();
        assert!(compiles("(module (func))"));
        assert!(!compiles("(module (func))"));

        let module = wat::parse_str("(module)").unwrap();
        assert!(precompile(&engine, &module, &path.join("not a directory")).is_ok());
    }
}
