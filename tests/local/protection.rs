//! What an application's stray writes can reach. Each test expects a protection key exactly where
//! the CPU has them, and `scripts/test-protection` runs them on emulated CPUs of both kinds.

use std::{
    cell::RefCell,
    collections::BTreeSet,
    fs, io,
    os::fd::AsRawFd,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    ptr,
    sync::Barrier,
    thread,
    time::Duration,
};

use hither_local::{Result, testing::inside_library};

use super::fixtures::*;

fn cpu_has_keys() -> bool {
    let flags = fs::read_to_string("/proc/cpuinfo").unwrap();
    flags.split_whitespace().any(|flag| flag == "ospke")
}

#[test]
fn info_says_which_protection_there_is() {
    let site = Site::new();
    let (name, process) = (["hidden", "mpk"][cpu_has_keys() as usize], site.process());
    assert_eq!(site.attach().protection().name(), name);
    let info = text(&mut site.remote(), "INFO attach");
    assert_has(info, &format!("attach_protection:{name}\r"));
    let line = site.line_about(process.pid()).unwrap();
    assert_has(line, &format!("user=shop,protection={name},"));
}

#[test]
fn a_write_through_a_view_faults() {
    let site = Site::new();
    let store = site.attach();
    for size in [10, MIB] {
        store.put("key", pattern(size)).unwrap();
        let mut process = site.process();
        process.order("view key");
        process.fault("write-view key");
        assert!(store.get("key").unwrap() == Some(pattern(size)));
    }
}

#[test]
fn a_stray_write_to_metadata_faults_where_there_are_keys() {
    for how in ["outside", "in-a-closure", "beside-the-library"] {
        let site = Site::new();
        let (mut process, order) = (site.process(), format!("write-metadata {how}"));
        match cpu_has_keys() {
            true => process.fault(&order),
            // The control: this write knows the hidden address, and so gets through.
            false => process.order(&order),
        }
        let is_corrupt = info(&mut site.remote(), "memory_corrupt") == 1;
        assert_eq!(is_corrupt, !cpu_has_keys(), "{how}");
    }
}

#[test]
fn the_writable_mapping_moves_about_and_lies_between_guards() {
    let site = Site::new();
    let starts = [(); 3].map(|()| {
        let process = site.process();
        let maps = fs::read_to_string(format!("/proc/{}/maps", process.pid())).unwrap();
        let lines = Vec::from_iter(maps.lines());
        let around = lines.windows(3).find(|it| is_writable_arena(it[1]));
        let around = around.unwrap();
        assert!(around[0].contains("---p") && around[2].contains("---p"));
        start_of(around[1])
    });
    assert_eq!(BTreeSet::from(starts).len(), 3);
}

#[test]
fn every_exit_from_the_library_closes_the_key() {
    let site = Site::new();
    let open = site.process().ask("open-exits");
    match cpu_has_keys() {
        true => assert_eq!(open, "inside"),
        // The control: without a key, the probe finds the mapping open everywhere.
        false => assert_eq!(words(&open).len(), EXITS, "{open}"),
    }
}

fn is_writable_arena(line: &str) -> bool {
    line.contains("rw-s") && line.contains("/memfd:hither ")
}

fn start_of(line: &str) -> usize {
    usize::from_str_radix(line.split('-').next().unwrap(), 16).unwrap()
}

/// The address of the arena's header in a process that has one arena and no buffer.
fn metadata_address() -> usize {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    start_of(maps.lines().find(|line| is_writable_arena(line)).unwrap())
}

/// For a puppet: what a bug in an application would do.
pub fn write_stray(address: usize) {
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable).unwrap();
    // SAFETY: the address is in a shared mapping, and the process is there to fault on it.
    unsafe { ptr::with_exposed_provenance_mut::<u8>(address).write_volatile(0xff) };
}

/// For a puppet.
pub fn write_metadata(store: &Store, how: &str) {
    store.put("key", "value").unwrap();
    let (address, barrier) = (metadata_address(), Barrier::new(2));
    match how {
        "outside" => write_stray(address),
        "in-a-closure" => drop(store.read("key", |_| write_stray(address))),
        _ => thread::scope(|scope| {
            scope.spawn(|| {
                store.get("key").unwrap();
                barrier.wait();
                write_stray(address);
                barrier.wait();
            });
            let _ = inside_library(store, || {
                assert!(is_open(address));
                barrier.wait();
                barrier.wait();
            });
        }),
    }
}

/// Whether this thread may touch `address`. The kernel honours the key, and fails instead of faulting.
fn is_open(address: usize) -> bool {
    let (_reader, writer) = io::pipe().unwrap();
    // SAFETY: the call only reads the byte, and checks the address.
    unsafe { libc::write(writer.as_raw_fd(), ptr::without_provenance(address), 1) == 1 }
}

/// The number of places that [`open_exits`] probes.
const EXITS: usize = 34;

struct Probe {
    address: usize,
    open: RefCell<BTreeSet<&'static str>>,
}

impl Probe {
    /// Notes whether the key is open just after `result` was made.
    fn after<T>(&self, name: &'static str, result: T) -> T {
        if is_open(self.address) {
            self.open.borrow_mut().insert(name);
        }
        result
    }
}

/// The application's own code, where the library calls it: a key, a result and an error.
struct Callback<'a>(&'a Probe, &'static str);

impl AsRef<[u8]> for Callback<'_> {
    fn as_ref(&self) -> &[u8] {
        self.0.after("as-ref", b"key")
    }
}

impl Drop for Callback<'_> {
    fn drop(&mut self) {
        self.0.after(self.1, ());
    }
}

struct Refusal<'a> {
    _callback: Option<Callback<'a>>,
}

impl From<Error> for Refusal<'_> {
    fn from(_: Error) -> Self {
        Self { _callback: None }
    }
}

/// For a puppet: the places at which the key is open.
pub fn open_exits(store: &Store) -> Vec<&'static str> {
    let probe = Probe {
        address: metadata_address(),
        open: RefCell::default(),
    };
    probe.after("attach", ());
    inside_library(store, || probe.after("inside", ())).unwrap();
    returns(store, &probe).unwrap();
    errors_and_panics(store, &probe);
    callbacks(store, &probe).unwrap();
    probe.open.into_inner().into_iter().collect()
}

fn returns(store: &Store, probe: &Probe) -> Result<()> {
    let hour = Duration::from_secs(3600);
    probe.after("put", store.put("key", "value"))?;
    probe.after("put-large", store.put("large", pattern(MIB)))?;
    probe.after("put-expiring", store.put_expiring("key", "value", hour))?;
    probe.after("get", store.get("key"))?;
    probe.after("read", store.read("key", <[u8]>::len))?;
    probe.after("contains", store.contains("key"))?;
    let view = probe.after("view", store.view("large"))?;
    probe.after("delete", store.delete("large"))?;
    drop(view);
    probe.after("view-dropped", ());
    probe.after("wait", store.wait("key", None))?;
    probe.after("command", store.command(["GET", "key"]))?;
    probe.after("transaction", store.transaction(|it| it.get("key")))?;
    let create = || probe.after("create", store.create("buffer", 10));
    probe.after("seal", create()?.seal())?;
    probe.after("seal-expiring", create()?.seal_expiring(hour))?;
    probe.after("seal-ephemeral", create()?.seal_ephemeral())?;
    drop(create()?);
    probe.after("buffer-dropped", ());
    drop(probe.after("put-ephemeral", store.put_ephemeral("ephemeral", ""))?);
    probe.after("ephemeral-dropped", Ok(()))
}

fn errors_and_panics(store: &Store, probe: &Probe) {
    let timeout = Some(Duration::from_millis(1));
    failure(probe.after("full", store.create("key", 1 << 40)));
    failure(probe.after("long-key", store.put(pattern(MIB), "")));
    failure(probe.after("timed-out", store.wait("never", timeout)));
    failure(probe.after("error-reply", store.command(["INCR", "key"])));
    let panic = || -> Result<()> {
        let _local = Callback(probe, "unwinding");
        resume_unwind(Box::new(()))
    };
    let panics: [&dyn Fn(); 3] = [
        &|| drop(store.read("key", |_| panic())),
        &|| drop(store.transaction(|_| panic())),
        // Only this one unwinds from where the key is open.
        &|| drop(inside_library(store, || resume_unwind(Box::new(())))),
    ];
    for panic in panics {
        let outcome = catch_unwind(AssertUnwindSafe(panic));
        assert!(probe.after("panic", outcome).is_err());
    }
}

fn callbacks(store: &Store, probe: &Probe) -> Result<()> {
    let key = || Callback(probe, "key-dropped");
    store.put(key(), key())?;
    store.read(key(), |_| {
        probe.after("in-read", ());
        probe.after("nested", store.get("key"))
    })?;
    store.transaction(|transaction| {
        probe.after("in-transaction", ());
        probe.after("step", transaction.get(key()))?;
        probe.after("step", transaction.put(key(), key()))?;
        probe.after("step", transaction.delete(key()))?;
        probe.after("step", transaction.command(["DBSIZE"]))
    })?;
    // What an attempt returns is the library's to drop if the attempt must run again.
    let mut attempts = 0;
    let result = store.transaction(|transaction| {
        attempts += 1;
        transaction.command(["INCR", "count"])?;
        if attempts == 1 {
            store.command(["INCR", "count"])?;
            return Ok(Callback(probe, "result-dropped"));
        }
        let _ = transaction.put("key", vec![0; 100 * MIB]);
        let _callback = Some(Callback(probe, "result-dropped"));
        Err(Refusal { _callback })
    });
    assert!(result.is_err() && attempts > 1);
    Ok(())
}
