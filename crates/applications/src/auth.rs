//! ASFP's authentication: a password is checked against its account's hash.

use fastrand::Rng;
use hither_client::{AsyncClient, Client, Convert};
use hither_load::{Error, workloads::store};
use hither_resp::encode_request;

use crate::{Application, Reply, Step, Way, application::get};

/// Accounts share this many passwords and salts, since hashing one for each would take minutes.
const PASSWORDS: u32 = 32;
/// One login in this many has another account's password.
const WRONG_ONE_IN: u32 = 8;

/// Logins to accounts that are chosen evenly.
pub struct Auth {
    accounts: u32,
    hashes: Vec<String>,
}

/// One attempt, and whether it should succeed.
pub struct Login {
    key: String,
    password: String,
    is_right: bool,
}

impl Auth {
    /// The least that bcrypt allows.
    pub const COST: u32 = 4;

    /// This many accounts, under keys of 30 B.
    pub fn new(accounts: u32) -> Result<Self, Error> {
        let hash = |index| bcrypt::hash(password(index), Self::COST);
        let hashes = (0..PASSWORDS).map(hash).collect::<Result<_, _>>();
        let hashes = hashes.map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(Self { accounts, hashes })
    }

    fn choose(&self, random: &mut Rng) -> Login {
        let (account, is_right) = (random.u32(..self.accounts), random.u32(..WRONG_ONE_IN) > 0);
        Login {
            key: key(account),
            password: password(account + u32::from(!is_right)),
            is_right,
        }
    }

    /// One call, and whether its answer is right.
    pub(crate) async fn call(&self, client: &AsyncClient, random: &mut Rng) -> Result<bool, Error> {
        let login = self.choose(random);
        let reply = client.fcall_ro("auth_verify", login.key, login.password);
        Ok(reply.await?.convert::<bool>()? == login.is_right)
    }
}

impl Application for Auth {
    type Operation = Login;

    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        client.function_replace(hither_libraries::AUTH)?;
        let hashes = self.hashes.iter().cycle().map(|it| it.clone().into_bytes());
        store(client, (0..self.accounts).map(key).zip(hashes))
    }

    fn begin(&self, way: Way, random: &mut Rng, output: &mut Vec<u8>) -> Login {
        let login = self.choose(random);
        match way.calls_functions() {
            true => encode_request(
                output,
                &["FCALL_RO", "auth_verify", "1", &login.key, &login.password],
            ),
            false => get(output, login.key.as_bytes()),
        }
        login
    }

    fn resume(
        &self,
        way: Way,
        login: &mut Login,
        mut reply: Reply,
        _: &mut Vec<u8>,
    ) -> Option<Step> {
        let is_admitted = match way.calls_functions() {
            true => reply.integer()? == 1,
            false => bcrypt::verify(&login.password, str::from_utf8(reply.bulk()?).ok()?).ok()?,
        };
        Step::finish(is_admitted == login.is_right)
    }
}

fn key(account: u32) -> String {
    format!("auth:{account:025}")
}

/// Of 72 bytes, as in the paper.
fn password(account: u32) -> String {
    format!("{:.<72}", account % PASSWORDS)
}
