//! A directory that one server after another is started in.

use std::{collections::BTreeMap, fs, path::PathBuf};

use tempfile::TempDir;

pub use crate::server::fixtures::*;

pub const SHOP: &str = "shop";

pub struct Home {
    directory: TempDir,
    flags: Vec<String>,
}

impl Home {
    pub fn new(flags: &str) -> Self {
        let (directory, flags) = (tempfile::tempdir().unwrap(), words(flags));
        let flags = flags.into_iter().map(str::to_owned).collect();
        Self { directory, flags }
    }

    /// A path beside the server's directory.
    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn data(&self) -> PathBuf {
        self.path("data")
    }

    pub fn launch(&self) -> Launch {
        let launch = Launch::hither(BINARY).args(&self.flags);
        launch.args([
            "--dir".into(),
            self.data(),
            "--socket".into(),
            self.path("socket"),
        ])
    }

    #[track_caller]
    pub fn start(&self) -> Server {
        Server::start(self.launch().password(Server::PASSWORD))
    }

    /// What a server says that does not start.
    #[track_caller]
    pub fn refusal(&self) -> String {
        let started = self.launch().password(Server::PASSWORD).start();
        started.unwrap_err().to_string()
    }

    /// Stops a server in good order, and starts the next.
    #[track_caller]
    pub fn restart(&self, mut server: Server) -> Server {
        assert!(server.stop().unwrap().success());
        self.start()
    }

    #[track_caller]
    pub fn attach(&self, tenant: &str) -> hither_local::Store {
        let options = hither_local::Options::new(self.path("socket"));
        options.login(tenant, SECRET).attach().unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.data()).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let read = |name: String| (name.clone(), fs::read(self.data().join(name)).unwrap());
        self.names().into_iter().map(read).collect()
    }
}

/// A library whose function `store` sets each of its two keys to its argument. It compiles in no time.
///
/// The files of old formats hold these very bytes, so the text must not change.
pub fn library(name: &str) -> Vec<u8> {
    let text = format!(
        r#"(module (@custom "hither" "abi 1\nlibrary {name}\nfunction {name}_store")
             (import "hither" "put_handle" (func $put (param i32 i32 i32 i64)))
             (import "hither" "reply_null" (func))
             (memory 1)
             (func (export "fn_{name}_store") (param i32 i32)
               (call $put (i32.const 0) (i32.const -1) (i32.const 2) (i64.const 0))
               (call $put (i32.const 1) (i32.const -1) (i32.const 2) (i64.const 0))
               (call 1)))"#
    );
    wat::parse_str(text).unwrap()
}

/// Every key of a tenant, with its type, deadline and contents.
#[track_caller]
pub fn dump(client: &mut Client) -> BTreeMap<(usize, Vec<u8>), (Value, Vec<String>)> {
    let mut all = BTreeMap::new();
    for keyspace in (0..16).rev() {
        client.command(("SELECT", keyspace)).unwrap();
        for key in client.query::<Vec<Vec<u8>>>(("KEYS", "*")).unwrap() {
            let kind: String = client.query(("TYPE", &key[..])).unwrap();
            let (command, rest) = match &*kind {
                "string" => ("GET", ""),
                "list" => ("LRANGE", "0 -1"),
                "zset" => ("ZRANGE", "0 -1 WITHSCORES"),
                "set" => ("SMEMBERS", ""),
                _ => ("HGETALL", ""),
            };
            let mut parts = match client.command((command, &key[..], words(rest))).unwrap() {
                Value::Bulk(bytes) => vec![format!("{} {}", bytes.len(), crc32fast::hash(&bytes))],
                Value::Map(pairs) => pairs.iter().map(|it| format!("{it:?}")).collect(),
                other => (other.as_slice().unwrap().iter().map(|it| format!("{it:?}"))).collect(),
            };
            if matches!(&*kind, "set" | "hash") {
                parts.sort();
            }
            parts.push(kind);
            let deadline = client.command(("PEXPIRETIME", &key[..])).unwrap();
            all.insert((keyspace, key), (deadline, parts));
        }
    }
    all
}

/// Keys of every type, small and large, some with deadlines and some in other keyspaces.
pub fn populate(client: &mut Client) {
    for (name, count) in [("small", 3), ("large", 3000)] {
        let members = || Vec::from_iter((0..count).map(|it| format!("member-{it}")));
        let pairs = || Vec::from_iter(members().into_iter().enumerate());
        client
            .command(("RPUSH", format!("{name}-list"), members()))
            .unwrap();
        client
            .command(("SADD", format!("{name}-set"), members()))
            .unwrap();
        client
            .command(("HSET", format!("{name}-hash"), pairs()))
            .unwrap();
        client
            .command(("ZADD", format!("{name}-zset"), pairs()))
            .unwrap();
    }
    for length in [0, 100, 9000, 3 * MIB] {
        client
            .set(format!("string-{length}"), pattern(length))
            .unwrap();
    }
    client.set("", "an empty key").unwrap();
    client.set(pattern(60_000), "a long key").unwrap();
    client
        .command(("HSET", "large-hash", "huge", pattern(MIB)))
        .unwrap();
    for line in [
        "EXPIRE string-100 9999",
        "EXPIRE large-set 9999",
        "COPY large-zset other DB 15",
    ] {
        assert_eq!(number(client, line), 1);
    }
}

/// One line of `INFO`.
#[track_caller]
pub fn info_text(client: &mut Client, name: &str) -> String {
    let (all, label) = (text(client, "INFO"), format!("{name}:"));
    all.lines()
        .find_map(|line| line.strip_prefix(&label))
        .unwrap()
        .to_owned()
}
