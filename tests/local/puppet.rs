//! What runs in a [`Process`](super::process::Process): it takes one order a line from the socket
//! on its standard input, answers each with a line, and ends when that socket closes.

use std::{
    collections::HashMap,
    env,
    io::{self, BufRead, BufReader, Read, Write},
    os::{fd::AsFd, unix::net::UnixStream},
    thread,
};

use hither_local::{Buffer, Options, Result, View, testing};
use rustix::process::{WaitOptions, wait};

use super::{economy, fixtures::*, protection};

pub const SOCKET: &str = "PUPPET_SOCKET";
pub const USER: &str = "PUPPET_USER";

struct Puppet {
    line: UnixStream,
    store: Option<Store>,
    views: HashMap<String, View>,
    buffers: HashMap<String, Buffer>,
}

#[test]
#[ignore = "other tests run it as their child process"]
fn obey() {
    let (Ok(socket), Ok(user)) = (env::var(SOCKET), env::var(USER)) else {
        return;
    };
    let store = Options::new(socket).login(user, SECRET).attach().unwrap();
    let mut puppet = Puppet {
        line: io::stdin().as_fd().try_clone_to_owned().unwrap().into(),
        store: Some(store),
        views: HashMap::new(),
        buffers: HashMap::new(),
    };
    puppet.say("ok");
    for order in BufReader::new(puppet.line.try_clone().unwrap()).lines() {
        let Ok(order) = order else { break };
        match puppet.carry_out(&words(&order)) {
            Ok(answer) => puppet.say(answer.as_deref().unwrap_or("ok")),
            Err(error) => puppet.say(&error.to_string()),
        }
    }
    exit();
}

impl Puppet {
    fn say(&self, answer: &str) {
        let _ = (&self.line).write_all(format!("{answer}\n").as_bytes());
    }

    fn store(&self) -> &Store {
        self.store.as_ref().unwrap()
    }

    fn carry_out(&mut self, order: &[&str]) -> Result<Option<String>> {
        let shown = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let answer = match *order {
            ["get", key] => shown(&self.store().get(key)?.unwrap_or(b"nothing".into())),
            ["wait", key] => shown(&self.store().wait(key, None)?),
            ["look", key] => shown(&self.views[key]),
            ["pid"] => std::process::id().to_string(),
            ["fork"] => fork(),
            ["open-exits"] => protection::open_exits(self.store()).join(" "),
            _ => return self.act(order).map(|()| None),
        };
        Ok(Some(answer))
    }

    fn act(&mut self, order: &[&str]) -> Result<()> {
        match *order {
            ["put", key, value] => self.store().put(key, value)?,
            ["view", key] => self.keep(key, self.store().view(key)?.unwrap()),
            ["ephemeral", key, value] => self.keep(key, self.store().put_ephemeral(key, value)?),
            ["release", key] => drop(self.views.remove(key).unwrap()),
            ["create", key, size] => {
                let mut buffer = self.store().create(key, size.parse().unwrap())?;
                buffer.fill(b'x');
                self.buffers.insert(key.to_owned(), buffer);
            }
            ["seal", key] => drop(self.buffers.remove(key).unwrap().seal()?),
            ["drop-all"] => (self.store, self.views, self.buffers) = Default::default(),
            ["lock"] => testing::hold_lock(self.store())?,
            // Answers from inside the read, and stays there until one more line comes.
            ["linger", key] => drop(self.store().read(key, |_| {
                self.say("ok");
                (&self.line).read(&mut [0; 64])
            })?),
            ["churn", seed] => self.churn(seed.parse().unwrap()),
            ["write-view", key] => protection::write_stray(self.views[key].as_ptr().addr()),
            ["write-metadata", how] => protection::write_metadata(self.store(), how),
            ["exit"] => exit(),
            _ => panic!("no such order: {order:?}"),
        }
        Ok(())
    }

    fn keep(&mut self, key: &str, view: View) {
        self.views.insert(key.to_owned(), view);
    }

    /// Writes until it is killed or its test has gone.
    fn churn(&self, seed: u64) {
        let mut line = self.line.try_clone().unwrap();
        thread::spawn(move || {
            let _ = line.read(&mut [0]);
            exit()
        });
        let (mut random, mut views) = (fastrand::Rng::with_seed(seed), Vec::new());
        self.say("ok");
        loop {
            economy::write_something(self.store(), &mut random, &mut views);
        }
    }
}

/// The child answers with "child" and takes the orders until "exit". Then the parent says "parent".
fn fork() -> String {
    // SAFETY: the only other thread is the test harness's, which waits and holds no lock.
    if unsafe { libc::fork() } == 0 {
        return "child".to_owned();
    }
    let (_, status) = wait(WaitOptions::empty()).unwrap().unwrap();
    match status.exit_status() {
        Some(0) => "parent".to_owned(),
        _ => format!("the child ended with {status:?}"),
    }
}

fn exit() -> ! {
    std::process::exit(0)
}
