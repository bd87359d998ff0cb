//! The library as its users get it: installed by CMake, moved, and used by programs that are built
//! outside the checkout under AddressSanitizer and UndefinedBehaviorSanitizer.
//!
//! It needs the library and the server that `cargo build --workspace` leaves.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use hither_launch::{Launch, Server};
use tempfile::TempDir;

const SOURCES: &str = env!("CARGO_MANIFEST_DIR");
const FLAGS: &str = "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -pthread -g \
    -fsanitize=address,undefined -fno-sanitize-recover=all";

fn built(name: &str) -> PathBuf {
    let path = env::current_exe()
        .unwrap()
        .ancestors()
        .nth(2)
        .unwrap()
        .join(name);
    assert!(
        path.exists(),
        "{path:?} is missing; run `cargo build --workspace`"
    );
    path
}

/// Runs a line of shell in `directory`, and returns what it printed.
#[track_caller]
fn shell(directory: &Path, line: &str) -> String {
    let output = Command::new("bash")
        .args([
            "-euc",
            &format!("source \"$SOURCES/../../scripts/places.sh\"; {line}"),
        ])
        .env("SOURCES", SOURCES)
        .env("LIBRARY", built("libhither_c.so"))
        .env_remove("LD_LIBRARY_PATH")
        .current_dir(directory)
        .output()
        .unwrap();
    let [printed, complaints] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    assert!(
        output.status.success(),
        "{line}\n{}\n{printed}{complaints}",
        output.status
    );
    printed
}

/// A directory with the installed library and copies of the sources, and a server with a socket in it.
struct Site {
    server: Server,
    directory: TempDir,
}

impl Site {
    fn new(password: Option<&str>) -> Self {
        static INSTALLED: LazyLock<&Path> = LazyLock::new(|| {
            let directory = Path::new(env!("CARGO_TARGET_TMPDIR"));
            let install = "rm -rf c-build c-prefix; cmake -S \"$SOURCES\" -B c-build -DHITHER_LIBRARY=\"$LIBRARY\" \
                -DCMAKE_INSTALL_LIBDIR=lib; cmake --build c-build; cmake --install c-build --prefix \"$PWD/c-prefix\"";
            shell(directory, install);
            directory
        });
        let directory = tempfile::tempdir().unwrap();
        let copy = format!(
            "cp -a {:?} prefix; cp \"$SOURCES\"/{{examples,tests}}/* .",
            INSTALLED.join("c-prefix")
        );
        shell(directory.path(), &copy);
        let launch = Launch::hither(built("hither"))
            .args(["--memory", "1gb", "--socket"])
            .args([directory.path().join("socket")]);
        let server = password
            .into_iter()
            .fold(launch, Launch::password)
            .start()
            .unwrap();
        Self { server, directory }
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        shell(self.directory.path(), line)
    }

    /// Builds one file with the flags that pkg-config gives, and runs it.
    #[track_caller]
    fn run_program(&self, compiler: &str, file: &str, arguments: &str) -> String {
        self.run(&format!(
            "export PKG_CONFIG_PATH=prefix/lib/pkgconfig; {compiler} {FLAGS} {file} $(pkg-config --cflags --libs hither) -o program; \
             LD_LIBRARY_PATH=prefix/lib timeout 300 ./program \"$PWD/socket\" {arguments}"
        ))
    }
}

#[track_caller]
fn passes(compiler: &str, file: &str) {
    let site = Site::new(Some("secret"));
    let mut client = site.server.connect().unwrap();
    client.function_load(hither_libraries::BASICS).unwrap();
    let (address, pid) = (site.server.address(), site.server.pid());
    site.run_program(compiler, file, &format!("redis://:secret@{address} {pid}"));
}

#[test]
fn attachments_and_connections_do_the_same() {
    passes("cc -std=gnu11", "operations.c");
}

#[test]
fn memory_lasts_as_long_as_its_handle() {
    passes("cc -std=gnu11", "lifetimes.c");
}

#[test]
fn misuse_gives_errors() {
    passes("cc -std=gnu11", "misuse.c");
}

#[test]
fn the_wrapper_owns_and_throws() {
    passes("c++ -std=c++17", "wrapper.cpp");
}

#[test]
fn the_examples_run() {
    let site = Site::new(None);
    let frames = site.run_program("cc -std=c99", "frames.c", "");
    assert_eq!(frames, "The sum is 2073600. Frames so far: 1\n");
    site.run("cmake -S . -B build -DCMAKE_PREFIX_PATH=\"$PWD/prefix\"; cmake --build build");
    assert_eq!(site.run("build/accounts socket"), "Ada has 70 left\n");
}

#[test]
fn the_manual_shows_the_examples_and_every_function() {
    let read = |path: &str| fs::read_to_string(Path::new(SOURCES).join(path)).unwrap();
    let (page, header) = (
        read("../../docs/c-client.md"),
        read("include/hither/store.h"),
    );
    for example in ["frames.c", "accounts.cpp", "CMakeLists.txt"] {
        assert!(
            page.contains(&read(&format!("examples/{example}"))),
            "{example}"
        );
    }
    let words = header.split(|it: char| !it.is_alphanumeric() && it != '_');
    for name in
        words.filter(|it| it.to_lowercase().starts_with("hither_") && *it != "HITHER_STORE_H")
    {
        assert!(page.contains(name), "docs/c-client.md lacks {name}");
    }
}

#[test]
fn the_header_is_current() {
    let (sources, mut header) = (Path::new(SOURCES), Vec::new());
    let config = cbindgen::Config::from_file(sources.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new()
        .with_config(config)
        .with_src(sources.join("src/lib.rs"));
    builder.generate().unwrap().write(&mut header);
    let path = sources.join("include/hither/store.h");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &header).unwrap();
    }
    assert!(
        fs::read(path).unwrap() == header,
        "store.h is out of date; run this test with UPDATE_DOCS=1"
    );
}
