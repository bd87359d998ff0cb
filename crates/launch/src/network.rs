//! Private networks for tests and benchmarks. Both ends of every veth pair are inside namespaces that
//! have no name, so the kernel removes it all when the last user ends, however that happens.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    os::fd::{AsFd, AsRawFd},
    panic::resume_unwind,
    process::{self, Command},
    thread,
};

use rustix::thread::{
    CapabilitySet, LinkNameSpaceType, UnshareFlags, capabilities, move_into_link_name_space,
    unshare_unsafe,
};

/// Where Debian keeps `ip` and `nft`, which is on the `PATH` only of root.
const SYSTEM_PROGRAMS: &str = "/usr/sbin:/sbin";

/// One network namespace.
#[derive(Debug)]
pub struct Namespace(File);

impl Namespace {
    fn new() -> io::Result<Self> {
        let file = on_new_thread(|| {
            // SAFETY: only unsharing the table of descriptors can harm other threads.
            unsafe { unshare_unsafe(UnshareFlags::NEWNET) }?;
            // New addresses are of use at once, without a second's search for duplicates.
            let _ = fs::write("/proc/sys/net/ipv6/conf/default/accept_dad", "0");
            File::open("/proc/thread-self/ns/net")
        });
        let namespace = Self(file?);
        namespace.execute("ip link set lo up")?;
        Ok(namespace)
    }

    /// Runs `work` inside. The sockets, threads and processes that it makes stay there.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        on_new_thread(|| {
            move_into_link_name_space(self.0.as_fd(), Some(LinkNameSpaceType::Network))
                .expect("whoever could make a namespace can enter it");
            work()
        })
    }

    /// Runs a program inside, from a line of words, and returns what it printed.
    pub fn execute(&self, line: &str) -> io::Result<String> {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap_or_default());
        let path = std::env::var("PATH").unwrap_or_default();
        command
            .args(words)
            .env("PATH", format!("{path}:{SYSTEM_PROGRAMS}"));
        let output = self.run(|| command.output()).map_err(|cause| {
            io::Error::other(format!(
                "cannot run `{line}`: {cause}; run scripts/setup network"
            ))
        })?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => Err(io::Error::other(format!(
                "`{line}` failed: {}",
                String::from_utf8_lossy(&output.stderr)
            ))),
        }
    }

    /// Joins the interface `own` here to [`Network::INTERFACE`] in `other`.
    fn join(&self, own: &str, other: &Self, queues: usize) -> io::Result<()> {
        let queues = format!("numrxqueues {queues} numtxqueues {queues}");
        let other = format!("/proc/{}/fd/{}", process::id(), other.0.as_raw_fd());
        let peer = format!("name {} {queues} netns {other}", Network::INTERFACE);
        self.execute(&format!("ip link add {own} {queues} type veth peer {peer}"))
            .map(drop)
    }

    /// Gives an interface the address `host` in one of the two subnets, and brings it up.
    fn configure(&self, interface: &str, subnet: usize, host: u8) -> io::Result<()> {
        let [four, six] = addresses(subnet, host);
        self.execute(&format!("ip address add {four}/24 dev {interface}"))?;
        self.execute(&format!("ip address add {six}/64 dev {interface} nodad"))?;
        self.execute(&format!("ip link set {interface} up"))
            .map(drop)
    }
}

/// From the ranges that are set aside for documentation.
const fn addresses(subnet: usize, host: u8) -> [IpAddr; 2] {
    let [a, b, c] = [[192, 0, 2], [198, 51, 100]][subnet];
    [
        IpAddr::V4(Ipv4Addr::new(a, b, c, host)),
        IpAddr::V6(Ipv6Addr::new(
            0x2001,
            0xdb8,
            subnet as u16,
            0,
            0,
            0,
            0,
            host as u16,
        )),
    ]
}

/// A client's namespace and a server's, and what joins them.
#[derive(Debug)]
pub struct Network {
    /// Where clients run.
    pub client: Namespace,
    /// Where servers run.
    pub server: Namespace,
    /// What lies between them, unless they are joined directly.
    pub router: Option<Namespace>,
}

impl Network {
    /// The name of the client's interface, and of the server's.
    pub const INTERFACE: &str = "hither0";
    /// The server's IPv4 address, and its IPv6 address.
    pub const SERVER: [IpAddr; 2] = addresses(0, 2);

    /// Why this process cannot make networks or use AF_XDP on them, if it cannot.
    pub fn obstacle() -> Option<&'static str> {
        let needed = CapabilitySet::SYS_ADMIN | CapabilitySet::NET_ADMIN | CapabilitySet::NET_RAW;
        let users = fs::read_to_string("/proc/self/uid_map").unwrap_or_default();
        if !capabilities(None).is_ok_and(|sets| sets.effective.contains(needed)) {
            Some(
                "network namespaces and AF_XDP need root, with CAP_SYS_ADMIN, CAP_NET_ADMIN and CAP_NET_RAW",
            )
        } else if !users.is_empty() && !users.contains("4294967295") {
            Some("root in a user namespace may not load an XDP program")
        } else {
            None
        }
    }

    /// Two namespaces on one veth pair.
    pub fn pair() -> io::Result<Self> {
        let network = Self::apart()?;
        (network.client).join(Self::INTERFACE, &network.server, 1)?;
        network.client.configure(Self::INTERFACE, 0, 1)?;
        network.server.configure(Self::INTERFACE, 0, 2)?;
        Ok(network)
    }

    /// Two namespaces with a router between them, and so many queues on each interface. AF_XDP goes
    /// past the firewall of its own machine, so only a router's can drop its packets.
    pub fn routed(queues: usize) -> io::Result<Self> {
        let (mut network, router) = (Self::apart()?, Namespace::new()?);
        for (subnet, side) in [&network.server, &network.client].into_iter().enumerate() {
            let facing = format!("side{subnet}");
            router.join(&facing, side, queues)?;
            router.configure(&facing, subnet, 254)?;
            side.configure(Self::INTERFACE, subnet, 2)?;
            for gateway in addresses(subnet, 254) {
                side.execute(&format!("ip route add default via {gateway}"))?;
            }
        }
        let switches = ["ipv4/ip_forward", "ipv6/conf/all/forwarding"];
        router.run(|| {
            switches
                .iter()
                .try_for_each(|it| fs::write(format!("/proc/sys/net/{it}"), "1"))
        })?;
        network.router = Some(router);
        Ok(network)
    }

    fn apart() -> io::Result<Self> {
        if let Some(obstacle) = Self::obstacle() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, obstacle));
        }
        Ok(Self {
            client: Namespace::new()?,
            server: Namespace::new()?,
            router: None,
        })
    }

    /// Has the router drop this percentage of the UDP packets in each direction from now on.
    pub fn lose(&self, percent: u8) -> io::Result<()> {
        let router = self.router.as_ref().ok_or(ErrorKind::Unsupported)?;
        let chance = match percent {
            100.. => String::new(),
            _ => format!("numgen random mod 100 < {percent}"),
        };
        let chain = "inet loss passing";
        let commands = [
            "nft flush ruleset ; add table inet loss".to_owned(),
            format!("add chain {chain} {{ type filter hook forward priority 0 ; }}"),
            format!("add rule {chain} meta l4proto udp {chance} counter drop"),
        ];
        router.execute(&commands.join(" ; ")).map(drop)
    }

    /// How many packets the router has dropped since [`Self::lose`].
    pub fn lost(&self) -> io::Result<u64> {
        let router = self.router.as_ref().ok_or(ErrorKind::Unsupported)?;
        let rules = router.execute("nft list table inet loss")?;
        let mut words = rules
            .split_whitespace()
            .skip_while(|&word| word != "packets");
        (words.nth(1).and_then(|count| count.parse().ok()))
            .ok_or_else(|| io::Error::other(rules.clone()))
    }
}

/// A namespace belongs to a thread, so the caller's is never touched.
fn on_new_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join()).unwrap_or_else(|panic| resume_unwind(panic))
}
