//! The open connections. Each has a deadline at all times, and one that is not being answered gives
//! way to a newer one. Those of the address with the most go first, so that a flood from one address
//! cannot push out another's client in the middle of its handshake.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    net::{IpAddr, Ipv6Addr},
    sync::Arc,
    time::Duration,
};

use foldhash::HashMap;
use hither_limits::monitoring::{HTTP_CONNECTIONS, HTTP_IDLE_SECONDS};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, timeout_at},
};

#[derive(Clone, Copy)]
struct Stay {
    until: Instant,
    is_busy: bool,
}

impl Stay {
    fn new(seconds: u64, is_busy: bool) -> Self {
        let until = Instant::now() + Duration::from_secs(seconds);
        Self { until, is_busy }
    }
}

/// One machine may have a whole /64 of IPv6 to itself.
fn origin(peer: IpAddr) -> IpAddr {
    match peer.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & (u128::MAX << 64)).into(),
        address @ IpAddr::V4(_) => address,
    }
}

#[derive(Default)]
pub(crate) struct Seats {
    taken: Mutex<BTreeMap<u64, (IpAddr, watch::Sender<Stay>)>>,
    vacated: Notify,
}

impl Seats {
    /// Seats the connection with this new `number`, once another has made way if need be.
    pub async fn take(self: &Arc<Self>, number: u64, peer: IpAddr) -> Seat {
        while self.taken.lock().len() >= HTTP_CONNECTIONS {
            self.end_one_idle();
            self.vacated.notified().await;
        }
        let stay = watch::Sender::new(Stay::new(HTTP_IDLE_SECONDS, false));
        self.taken
            .lock()
            .insert(number, (origin(peer), stay.clone()));
        Seat {
            seats: self.clone(),
            number,
            stay,
        }
    }

    /// The bounds on requests always leave some connections idle.
    fn end_one_idle(&self) {
        let (taken, mut counts) = (self.taken.lock(), HashMap::<IpAddr, usize>::default());
        let idle = || taken.values().filter(|it| !it.1.borrow().is_busy);
        idle().for_each(|it| *counts.entry(it.0).or_default() += 1);
        let first = idle().min_by_key(|it| (Reverse(counts[&it.0]), it.1.borrow().until));
        if let Some((_, stay)) = first {
            stay.send_replace(Stay::new(0, false));
        }
    }
}

pub(crate) struct Seat {
    seats: Arc<Seats>,
    number: u64,
    stay: watch::Sender<Stay>,
}

impl Seat {
    /// Returns when the connection has to be closed.
    pub async fn expiry(&self) {
        let mut stay = self.stay.subscribe();
        loop {
            let until = stay.borrow_and_update().until;
            if until <= Instant::now() || timeout_at(until, stay.changed()).await.is_err() {
                return;
            }
        }
    }

    /// Keeps the connection for one answer.
    pub fn occupy(&self, seconds: u64) -> Busy {
        let busy = Busy(self.stay.clone());
        busy.allow(seconds);
        busy
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.seats.taken.lock().remove(&self.number);
        self.seats.vacated.notify_one();
    }
}

/// While this lives, its connection gives way to no other.
pub(crate) struct Busy(watch::Sender<Stay>);

impl Busy {
    /// Sets the deadline anew.
    pub fn allow(&self, seconds: u64) {
        self.0.send_replace(Stay::new(seconds, true));
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.send_replace(Stay::new(HTTP_IDLE_SECONDS, false));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_network_of_ipv6_is_one_origin_and_each_address_of_ipv4_another() {
        let of = |peer: &str| origin(peer.parse().unwrap());
        assert_eq!(of("2001:db8:0:1::1"), of("2001:db8:0:1:ffff::2"));
        assert_ne!(of("2001:db8:0:1::1"), of("2001:db8:0:2::1"));
        assert_ne!(of("::ffff:192.0.2.1"), of("::ffff:192.0.2.2"));
    }
}
