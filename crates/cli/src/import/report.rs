//! What became of each key, and of whatever else the source holds.

use std::{
    collections::{BTreeMap, HashSet},
    fmt,
    fs::File,
    hash::{BuildHasher, RandomState},
    io::{BufWriter, Write},
    path::Path,
    time::Instant,
};

use anyhow::{Context, Result};
use hither_client::ServerError;
use hither_limits::{KEY_BYTES, KEYSPACES, collections::MEMBER_BYTES};
use indicatif::HumanCount;
use serde_json::json;

const EXAMPLES: usize = 3;
const SHOWN_BYTES: usize = 60;

pub enum Outcome {
    Copied {
        has_expiring_fields: bool,
    },
    /// It was deleted or expired during the import.
    Gone,
    Omitted(Reason),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Full,
    Exists,
    Type(String),
    HighDatabase,
    LongKey,
    LongMember,
    Changing,
    /// The code of the source's error. Its text may name the key, and there would be no end of reasons.
    Refused(String),
    Rejected(String),
    /// The hash itself was copied.
    FieldExpiry,
}

impl Reason {
    pub fn refused(error: &ServerError) -> Self {
        Self::Refused(error.code().to_owned())
    }

    /// For programs.
    fn name(&self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::Exists => "exists",
            Self::Type(_) => "type",
            Self::HighDatabase => "database",
            Self::LongKey => "long-key",
            Self::LongMember => "long-member",
            Self::Changing => "changing",
            Self::Refused(_) => "refused",
            Self::Rejected(_) => "rejected",
            Self::FieldExpiry => "field-expiry",
        }
    }

    fn explanation(&self) -> String {
        match self {
            Self::Full => {
                "the tenant is full; raise its MEMORY and run the import again".to_owned()
            }
            Self::Exists => "the tenant has the key already; --replace overwrites it".to_owned(),
            Self::Type(name) => format!("Hither has no type {name}"),
            Self::HighDatabase => format!("a tenant has only the databases 0 to {}", KEYSPACES - 1),
            Self::LongKey => format!("the key is longer than {KEY_BYTES} bytes"),
            Self::LongMember => format!("a field or a member is longer than {MEMBER_BYTES} bytes"),
            Self::Changing => {
                "it is large and kept changing; pause its writers and run the import again"
                    .to_owned()
            }
            Self::Refused(code) => format!("the source refused to show it, with {code}"),
            Self::Rejected(error) => format!("the tenant refused it: {error}"),
            Self::FieldExpiry => "the hash was copied, but its fields no longer expire".to_owned(),
        }
    }
}

/// The import ran to its end, and its report names something that was left behind.
#[derive(Debug)]
pub struct Incomplete;

impl fmt::Display for Incomplete {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("not everything was carried over")
    }
}

impl std::error::Error for Incomplete {}

#[derive(Default)]
struct Omissions {
    keys: u64,
    examples: Vec<(usize, String)>,
}

pub struct Report {
    pub libraries: Vec<String>,
    pub is_cluster_node: bool,
    /// The keys that the tenant gave up meanwhile.
    pub evicted_keys: u64,
    copied_keys: u64,
    gone_keys: u64,
    omissions: BTreeMap<Reason, Omissions>,
    list: Option<BufWriter<File>>,
    database: usize,
    /// Hashes of the database's keys that were copied. `SCAN` may return a key twice.
    copied: HashSet<u64>,
    hasher: RandomState,
    started: Instant,
}

/// The start of a key, with escapes for what cannot be printed.
pub fn shown(key: &[u8]) -> String {
    let rest = if key.len() > SHOWN_BYTES { "..." } else { "" };
    format!("{}{rest}", key[..key.len().min(SHOWN_BYTES)].escape_ascii())
}

fn keys(count: u64) -> String {
    format!(
        "{} {}",
        HumanCount(count),
        if count == 1 { "key" } else { "keys" }
    )
}

impl Report {
    pub fn new(list: Option<&Path>) -> Result<Self> {
        let create = |path: &Path| {
            File::create(path).with_context(|| format!("cannot create {}", path.display()))
        };
        Ok(Self {
            libraries: Vec::new(),
            is_cluster_node: false,
            evicted_keys: 0,
            copied_keys: 0,
            gone_keys: 0,
            omissions: BTreeMap::new(),
            list: list.map(create).transpose()?.map(BufWriter::new),
            database: 0,
            copied: HashSet::new(),
            hasher: RandomState::new(),
            started: Instant::now(),
        })
    }

    /// Says which database the keys to come are in.
    pub fn enter(&mut self, database: usize) {
        (self.database, self.copied) = (database, HashSet::new());
    }

    pub fn note(&mut self, key: &[u8], outcome: Outcome) -> Result<()> {
        let hash = self.hasher.hash_one(key);
        match outcome {
            Outcome::Copied {
                has_expiring_fields,
            } => {
                let is_new = self.copied.insert(hash);
                self.copied_keys += u64::from(is_new);
                if is_new && has_expiring_fields {
                    self.omit(key, Reason::FieldExpiry)?;
                }
            }
            Outcome::Omitted(Reason::Exists) if self.copied.contains(&hash) => {}
            Outcome::Omitted(reason) => self.omit(key, reason)?,
            Outcome::Gone => self.gone_keys += 1,
        }
        Ok(())
    }

    fn omit(&mut self, key: &[u8], reason: Reason) -> Result<()> {
        if let Some(list) = &mut self.list {
            writeln!(
                list,
                "{} {} {}",
                reason.name(),
                self.database,
                key.escape_ascii()
            )
            .context("cannot write the list of omissions")?;
        }
        let omissions = self.omissions.entry(reason).or_default();
        omissions.keys += 1;
        if omissions.examples.len() < EXAMPLES {
            omissions.examples.push((self.database, shown(key)));
        }
        Ok(())
    }

    pub fn text(&self) -> String {
        let seconds = self.started.elapsed().as_secs_f64();
        let mut text = format!("Copied {} in {seconds:.1} s.", keys(self.copied_keys));
        if self.gone_keys > 0 {
            text += &format!(" {} expired or went meanwhile.", keys(self.gone_keys));
        }
        let problems = self.problems();
        if !problems.is_empty() {
            text += "\nNot carried over:";
            problems
                .iter()
                .for_each(|line| text += &format!("\n  {line}"));
        }
        text
    }

    fn problems(&self) -> Vec<String> {
        let describe = |(reason, omissions): (&Reason, &Omissions)| {
            let examples = omissions
                .examples
                .iter()
                .map(|(database, key)| format!("\"{key}\" in database {database}"));
            let more = if omissions.keys > EXAMPLES as u64 {
                ", ..."
            } else {
                ""
            };
            format!(
                "{}: {}\n    {}{more}",
                keys(omissions.keys),
                reason.explanation(),
                Vec::from_iter(examples).join(", ")
            )
        };
        let mut lines = Vec::from_iter(self.omissions.iter().map(describe));
        if self.evicted_keys > 0 {
            lines.push(format!("{}: the tenant evicted them to make room; raise its MEMORY and run the import again", keys(self.evicted_keys)));
        }
        if !self.libraries.is_empty() {
            lines.push(format!(
                "Libraries of functions: {}. Hither runs JavaScript and WebAssembly, and no Lua",
                self.libraries.join(", ")
            ));
        }
        if self.is_cluster_node {
            lines.push("The rest of the cluster: import each of its primaries in turn".to_owned());
        }
        lines
    }

    pub fn json(&self, is_finished: bool) -> String {
        let describe = |(reason, omissions): (&Reason, &Omissions)| {
            let examples = omissions
                .examples
                .iter()
                .map(|(database, key)| json!({"database": database, "key": key}));
            json!({"reason": reason.name(), "explanation": reason.explanation(), "keys": omissions.keys, "examples": Vec::from_iter(examples)})
        };
        let report = json!({
            "finished": is_finished,
            "seconds": self.started.elapsed().as_secs_f64(),
            "copied_keys": self.copied_keys,
            "gone_keys": self.gone_keys,
            "evicted_keys": self.evicted_keys,
            "omissions": Vec::from_iter(self.omissions.iter().map(describe)),
            "libraries": self.libraries,
            "cluster_node": self.is_cluster_node,
        });
        format!("{report:#}")
    }

    /// Fails with [`Incomplete`] if anything was left behind.
    pub fn finish(mut self) -> Result<()> {
        if let Some(list) = &mut self.list {
            list.flush().context("cannot write the list of omissions")?;
        }
        match self.problems().is_empty() {
            true => Ok(()),
            false => Err(Incomplete.into()),
        }
    }
}
