//! What the kernel knows of a network interface. It is asked through sockets, because `/sys` may
//! describe another network namespace than this thread's.

use std::{
    ffi::CStr,
    io::{self, ErrorKind},
    mem,
    net::IpAddr,
    os::fd::{AsRawFd, OwnedFd},
    ptr,
};

use rustix::net::{AddressFamily, SocketFlags, SocketType, netdevice, socket_with};

/// The least that IPv6 allows, and what a full packet needs.
const LEAST_MTU_BYTES: i32 = 1280;
const ETHTOOL_GCHANNELS: u32 = 0x3c;

/// An Ethernet interface that is up.
#[derive(Clone, Debug)]
pub struct Interface {
    /// Its name.
    pub name: String,
    /// How many receive queues it has.
    pub queues: usize,
    /// The addresses that it has now.
    pub addresses: Vec<IpAddr>,
    pub(crate) index: u32,
}

impl Interface {
    /// Fails, with the remedy, unless AF_XDP can be used on the interface of this name.
    pub fn find(name: &str) -> io::Result<Self> {
        let unsuitable = |text: String| Err(io::Error::new(ErrorKind::InvalidInput, text));
        let (family, flags) = (AddressFamily::INET, SocketFlags::CLOEXEC);
        let socket = socket_with(family, SocketType::DGRAM, flags, None)?;
        let Ok(index) = netdevice::name_to_index(&socket, name) else {
            return unsuitable("there is no such interface; `ip link` lists them".to_owned());
        };
        let ask = |request| ask(&socket, name, request, None);
        let (hardware, flags, mtu) = (
            ask(libc::SIOCGIFHWADDR)?,
            ask(libc::SIOCGIFFLAGS)?,
            ask(libc::SIOCGIFMTU)?,
        );
        // SAFETY: each union started as zeros, and its request has filled in the field that is read.
        let (kind, flags, mtu_bytes) = unsafe {
            (
                hardware.ifru_hwaddr.sa_family,
                flags.ifru_flags,
                mtu.ifru_mtu,
            )
        };
        let addresses = addresses_of(name)?;
        if kind != libc::ARPHRD_ETHER {
            unsuitable(
                "it is not an Ethernet interface; name a network card or a veth, or use kernel UDP"
                    .to_owned(),
            )
        } else if i32::from(flags) & libc::IFF_UP == 0 {
            unsuitable(format!("it is down; run `ip link set {name} up`"))
        } else if mtu_bytes < LEAST_MTU_BYTES {
            unsuitable(format!(
                "its MTU is {mtu_bytes}; run `ip link set {name} mtu {LEAST_MTU_BYTES}`"
            ))
        } else if addresses.is_empty() {
            unsuitable(format!(
                "it has no address; run `ip address add ADDRESS dev {name}`"
            ))
        } else {
            Ok(Self {
                name: name.to_owned(),
                queues: receive_queues(&socket, name),
                addresses,
                index,
            })
        }
    }
}

/// A driver that cannot say has one.
fn receive_queues(socket: &OwnedFd, name: &str) -> usize {
    // `struct ethtool_channels`: the command, four maxima, and the counts of rx, tx, other and combined.
    let mut channels = [ETHTOOL_GCHANNELS, 0, 0, 0, 0, 0, 0, 0, 0];
    let asked = ask(socket, name, libc::SIOCETHTOOL, Some(&mut channels));
    asked.map_or(1, |_| (channels[5] + channels[8]).max(1) as usize)
}

fn ask(
    socket: &OwnedFd,
    name: &str,
    request: libc::c_ulong,
    channels: Option<&mut [u32; 9]>,
) -> io::Result<libc::__c_anonymous_ifr_ifru> {
    // SAFETY: it is a C structure of numbers and pointers, for which zero is a valid value.
    let mut question: libc::ifreq = unsafe { mem::zeroed() };
    for (to, from) in question.ifr_name[..libc::IFNAMSIZ - 1]
        .iter_mut()
        .zip(name.bytes())
    {
        *to = from as _;
    }
    if let Some(channels) = channels {
        question.ifr_ifru.ifru_data = channels.as_mut_ptr().cast();
    }
    // SAFETY: each of this module's requests writes only to `question`, or to the nine words that
    // it points to.
    match unsafe { libc::ioctl(socket.as_raw_fd(), request as _, &raw mut question) } {
        0 => Ok(question.ifr_ifru),
        _ => Err(io::Error::last_os_error()),
    }
}

fn addresses_of(name: &str) -> io::Result<Vec<IpAddr>> {
    let (mut list, mut addresses) = (ptr::null_mut(), Vec::new());
    // SAFETY: it writes one pointer.
    if unsafe { libc::getifaddrs(&raw mut list) } != 0 {
        return Err(io::Error::last_os_error());
    }
    let mut next = list;
    // SAFETY: the list lives until it is freed at the end. Each entry has a name that ends with a
    // zero, and either no address or one of the type that its family says.
    unsafe {
        while let Some(entry) = next.as_ref() {
            // An IPv4 address may be listed under a label, such as `eth0:1`.
            let mut label = CStr::from_ptr(entry.ifa_name)
                .to_bytes()
                .split(|&it| it == b':');
            let address = entry.ifa_addr;
            if label.next() == Some(name.as_bytes()) && !address.is_null() {
                match i32::from((*address).sa_family) {
                    libc::AF_INET => {
                        let address = address.cast::<libc::sockaddr_in>().read_unaligned();
                        addresses.push(address.sin_addr.s_addr.to_ne_bytes().into());
                    }
                    libc::AF_INET6 => {
                        let address = address.cast::<libc::sockaddr_in6>().read_unaligned();
                        addresses.push(address.sin6_addr.s6_addr.into());
                    }
                    _ => {}
                }
            }
            next = entry.ifa_next;
        }
        libc::freeifaddrs(list);
    }
    Ok(addresses)
}
