//! Libraries, clients and figures that these tests share.

use std::{
    sync::{Arc, LazyLock, Mutex, mpsc},
    thread,
};

pub use hither_client::Placement;

use crate::functions::fixtures::{build, checkout};
pub use crate::local::fixtures::*;

pub fn built(name: &str) -> Vec<u8> {
    let output = build(checkout().join("tests/placement").join(name), &[]);
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{complaints}");
    std::fs::read(String::from_utf8(output.stdout).unwrap().trim_end()).unwrap()
}

/// The library in `traveller/`, built once.
pub fn traveller() -> &'static [u8] {
    static TRAVELLER: LazyLock<Vec<u8>> = LazyLock::new(|| built("traveller"));
    &TRAVELLER
}

/// A site whose tenant has `basics` and `traveller`, and time enough for the busiest machine.
pub fn shop() -> Site {
    let site = Site::with("MEMORY 256mb CPU-LIMIT 60000");
    for library in [hither_libraries::BASICS, traveller()] {
        site.remote().function_load(library).unwrap();
    }
    site
}

/// A client of the site's tenant, made from `options`.
pub fn placed(options: Options, placement: Placement) -> Client {
    let options = options.user(SHOP).password(SECRET);
    options.placement(placement).connect().unwrap()
}

/// A client of the site's tenant that finishes every call that it can.
pub fn finisher(site: &Site) -> Client {
    placed(site.server.options(), Placement::Client)
}

/// The client's calls: on the server, on the client, aborted, and returned.
pub fn counts(client: &Client) -> [u64; 4] {
    let counts = client.placement_counts();
    [
        counts.on_server,
        counts.on_client,
        counts.aborted,
        counts.returned,
    ]
}

/// One of the server's figures for one function.
pub fn figure(site: &Site, function: &str, name: &str) -> i64 {
    let stats = run(&mut site.remote(), "PLACEMENT STATS");
    let figures = stats.field("functions").unwrap().field(function).unwrap();
    figures.field(name).unwrap().as_integer().unwrap()
}

/// A library whose function `answer` returns this number.
pub fn answering(number: i64, manifest: &str) -> Vec<u8> {
    let text = format!(
        r#"(module (@custom "hither" "abi 1\nlibrary oracle\nfunction answer no-writes\n{manifest}")
             (import "hither" "reply_integer" (func $reply (param i64)))
             (memory 1)
             (func (export "fn_answer") (param i32 i32) (call $reply (i64.const {number}))))"#
    );
    wat::parse_str(text).unwrap()
}

type Trap = (&'static str, usize, mpsc::Sender<()>, mpsc::Receiver<()>);

/// A way to the server on which a call can be held at one of its requests.
pub struct Gate {
    pub proxy: Proxy,
    trap: Arc<Mutex<Option<Trap>>>,
}

impl Gate {
    pub fn to(site: &Site) -> Self {
        let trap = Arc::<Mutex<Option<Trap>>>::default();
        let set = trap.clone();
        let proxy = Proxy::rewriting(site.server.address(), move |words| {
            let mut trap = set.lock().unwrap();
            let is_it = |name: &str| words.get(1).is_some_and(|it| it == name.as_bytes());
            if let Some((name, left @ 1.., reached, resume)) = &mut *trap
                && is_it(name)
            {
                *left -= 1;
                reached.send(()).unwrap();
                resume.recv().unwrap();
            }
        });
        Self { proxy, trap }
    }

    pub fn finisher(&self) -> Client {
        placed(self.proxy.options(), Placement::Client)
    }

    /// Runs `call`, and does `meanwhile` before each of its first `times` requests `PLACEMENT name`
    /// reaches the server.
    pub fn during<T: Send>(
        &self,
        (name, times): (&'static str, usize),
        call: impl FnOnce() -> T + Send,
        mut meanwhile: impl FnMut(),
    ) -> T {
        let ((reached, has_reached), (resume, may_resume)) = (mpsc::channel(), mpsc::channel());
        *self.trap.lock().unwrap() = Some((name, times, reached, may_resume));
        thread::scope(|scope| {
            let call = scope.spawn(call);
            for _ in 0..times {
                eventually("the call sends the request", || {
                    has_reached.try_recv().is_ok()
                });
                meanwhile();
                resume.send(()).unwrap();
            }
            drop(resume);
            call.join().unwrap()
        })
    }
}
