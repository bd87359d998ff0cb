//! What a server says about itself.

use hither_client::{Client, Result};
use hither_limits::KEYSPACES;

/// One database of the source that has keys.
#[derive(Clone, Copy)]
pub struct Database {
    pub number: usize,
    pub keys: u64,
    /// Whether any of its hashes has a field that expires.
    pub has_expiring_fields: bool,
}

impl Database {
    /// Whether a tenant has a database of this number.
    pub fn fits(self) -> bool {
        self.number < KEYSPACES
    }
}

pub struct Facts {
    info: String,
    /// The database that the URL named.
    pub selected: usize,
}

impl Facts {
    pub fn of(client: &mut Client) -> Result<Self> {
        let info = client.query("INFO")?;
        let connection: String = client.query(("CLIENT", "INFO")).unwrap_or_default();
        let selected = connection
            .split(' ')
            .find_map(|it| it.strip_prefix("db=")?.parse().ok());
        Ok(Self {
            info,
            selected: selected.unwrap_or(0),
        })
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.info
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
    }

    pub fn number(&self, name: &str) -> u64 {
        self.field(name)
            .and_then(|text| text.parse().ok())
            .unwrap_or(0)
    }

    pub fn databases(&self) -> Vec<Database> {
        let parse = |line: &str| {
            let (number, counts) = line.strip_prefix("db")?.split_once(':')?;
            let count = |name: &str| {
                counts
                    .split(',')
                    .find_map(|it| it.strip_prefix(name)?.parse::<u64>().ok())
            };
            Some(Database {
                number: number.parse().ok()?,
                keys: count("keys=")?,
                // Redis's name, and Valkey's.
                has_expiring_fields: count("subexpiry=").or(count("keys_with_volatile_items="))
                    > Some(0),
            })
        };
        self.info.lines().filter_map(parse).collect()
    }
}

/// The names of the source's libraries. A source before Redis 7 has none, and refuses the question.
pub fn libraries(client: &mut Client) -> Vec<String> {
    let Ok(reply) = client.command(("FUNCTION", "LIST")) else {
        return Vec::new();
    };
    let libraries = reply.as_slice().unwrap_or_default().iter();
    libraries
        .filter_map(|it| Some(it.field("library_name")?.as_str()?.to_owned()))
        .collect()
}
