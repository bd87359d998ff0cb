//! What AF_XDP takes from the kernel, what it leaves, and that it gives everything back.

use std::{fs, net::UdpSocket, time::Duration};

use hither_client::Transport;
use hither_datagram::{Interface, Redirect, Route, frame, xdp};
use hither_launch::{Namespace, Network};

use super::fixtures::{Manual, await_count, count, encoded, is_privileged, launch_on, over};
use crate::{
    server::fixtures::{number, pattern, refusal},
    support::{Server, cli, eventually},
};

fn has_program(side: &Namespace) -> bool {
    let shown = side.execute(&format!("ip link show {}", Network::INTERFACE));
    shown.unwrap().contains("xdp")
}

/// The IPv4 packets that the kernel's UDP has delivered and sent there.
fn kernel_packets(side: &Namespace) -> [u64; 2] {
    let table = side
        .run(|| fs::read_to_string("/proc/thread-self/net/snmp"))
        .unwrap();
    let row = table
        .lines()
        .filter(|line| line.starts_with("Udp: "))
        .nth(1)
        .unwrap();
    [1, 4].map(|column| row.split(' ').nth(column).unwrap().parse().unwrap())
}

fn start(network: &Network) -> Server {
    network
        .server
        .run(|| Server::start(launch_on(Network::SERVER[0], Transport::Xdp)))
}

#[test]
fn requests_go_past_both_kernels_and_other_traffic_reaches_them() {
    if !is_privileged() {
        return;
    }
    let network = Network::pair().unwrap();
    let server = start(&network);
    assert!(
        server
            .ready_line()
            .contains("AF_XDP on hither0 in copy mode"),
        "{}",
        server.ready_line()
    );
    let mut client = network
        .client
        .run(|| over(server.options(), Transport::Xdp).connect())
        .unwrap();
    // More than there are frames, so each is used again.
    for expected in 1..=3000 {
        assert_eq!(number(&mut client, "INCR n"), expected);
    }
    // A client's first packet goes through its kernel, and so do retries during a long silence.
    assert_eq!(kernel_packets(&network.server), [0, 0]);
    assert!(matches!(kernel_packets(&network.client), [0, 1..300]));

    for address in Network::SERVER {
        let bystander = network
            .server
            .run(|| UdpSocket::bind((address, 0)))
            .unwrap();
        let any = if address.is_ipv4() {
            "0.0.0.0:0"
        } else {
            "[::]:0"
        };
        let sender = network.client.run(|| UdpSocket::bind(any)).unwrap();
        bystander
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        // The second is cut into fragments.
        for message in [pattern(10), pattern(5000)] {
            sender
                .send_to(&message, bystander.local_addr().unwrap())
                .unwrap();
            let mut buffer = [0; 8192];
            let length = bystander.recv(&mut buffer).unwrap();
            assert_eq!(buffer[..length], message);
        }
    }
}

#[test]
fn the_servers_port_at_another_address_is_left_to_the_kernel() {
    if !is_privileged() {
        return;
    }
    let network = Network::pair().unwrap();
    network
        .server
        .execute("ip address add 192.0.2.3/24 dev hither0")
        .unwrap();
    let server = start(&network);
    let manual = network.client.run(|| Manual::operator(&server));
    let other = ("192.0.2.3", manual.grant.port);
    let bystander = network.server.run(|| UdpSocket::bind(other)).unwrap();
    bystander
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    manual.socket.send_to(b"not for Hither", other).unwrap();
    assert_eq!(bystander.recv(&mut [0; 64]).unwrap(), 14);
}

#[test]
fn the_program_goes_with_its_process_and_the_next_can_start_at_once() {
    if !is_privileged() {
        return;
    }
    let network = Network::pair().unwrap();
    for is_killed in [true, false] {
        let mut server = start(&network);
        let connect = || over(server.options(), Transport::Xdp).connect().unwrap();
        let mut clients = network.client.run(|| [connect(), connect()]);
        assert_eq!(clients.each_mut().map(|it| number(it, "INCR n")), [1, 2]);
        assert!(has_program(&network.server) && has_program(&network.client));
        if is_killed {
            let second = network
                .server
                .run(|| launch_on(Network::SERVER[0], Transport::Xdp).start());
            assert!(
                second
                    .unwrap_err()
                    .to_string()
                    .contains("another process has one there")
            );
        } else {
            assert!(server.stop().unwrap().success());
        }
        // Dropping a server sends it SIGKILL.
        drop((server, clients));
        eventually("the programs went", || {
            !has_program(&network.server) && !has_program(&network.client)
        });
    }
}

#[test]
fn frames_that_lie_about_their_lengths_are_counted_and_harmless() {
    if !is_privileged() {
        return;
    }
    let network = Network::pair().unwrap();
    let server = start(&network);
    network.client.run(|| {
        let manual = Manual::operator(&server);
        let mut route = Route::new(
            manual.socket.local_addr().unwrap(),
            manual.socket.peer_addr().unwrap(),
        );
        let (interface, port) = (
            Interface::find(Network::INTERFACE).unwrap(),
            route.local.port(),
        );
        let (_redirect, mut queues) = Redirect::attach(&interface, &(port..=port)).unwrap();
        let (receiver, sender) = &mut queues[0];
        manual.send(0, "PING");
        eventually("an answer showed the way", || {
            xdp::receive(receiver, |back, _| route = *back) > 0
        });
        let mut good = vec![0; 2048];
        let length = frame::build(
            &route,
            &route.hop.unwrap(),
            &manual.packet(1, &encoded("INCR n")),
            &mut good,
        );
        good.truncate(length);
        // Cut short, and with a wrong length for IP, checksum for IP and length for UDP.
        let mut bad: Vec<_> = (42..length).map(|length| good[..length].to_vec()).collect();
        for (position, byte) in [
            (16, 0xff),
            (17, 0),
            (24, !good[24]),
            (38, 0xff),
            (39, 0),
            (39, 9),
        ] {
            bad.push(good.clone());
            bad.last_mut().unwrap()[position] = byte;
        }
        for bytes in bad.iter().chain([&good]) {
            sender.push(|room| {
                room[..bytes.len()].copy_from_slice(bytes);
                bytes.len()
            });
            sender.flush();
        }
        await_count(&server, "sent", 2);
        assert_eq!(count(&server, "malformed"), bad.len());
        assert_eq!(number(&mut server.client(), "INCR n"), 2);
    });
}

#[test]
fn a_client_on_the_wrong_interface_is_told_how_to_find_the_right_one() {
    if !is_privileged() {
        return;
    }
    let network = Network::pair().unwrap();
    for line in [
        "link add spare type veth peer name other",
        "address add 203.0.113.1/24 dev spare",
        "link set spare up",
    ] {
        network.client.execute(&format!("ip {line}")).unwrap();
    }
    let server = start(&network);
    let options = over(server.options(), Transport::Xdp).interface("spare");
    let error = refusal(network.client.run(|| options.connect()));
    assert!(error.contains("ip route get 192.0.2.2"), "{error}");
}

#[test]
fn hither_bench_goes_past_the_kernel() {
    if !is_privileged() {
        return;
    }
    let network = Network::pair().unwrap();
    let server = start(&network);
    let flags = "bench --transport xdp --interface hither0 --workload get --keys 200 --seconds 0.2 --connections 4 --json";
    let mut command = cli();
    command
        .args(flags.split(' '))
        .args(["--url", &server.url()]);
    let output = network
        .client
        .run(|| command.env("HITHER_PASSWORD", Server::PASSWORD).output())
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(network.client.run(|| count(&server, "accepted")) > 4);
    assert_eq!(
        [&network.client, &network.server].map(|it| kernel_packets(it)[0]),
        [0, 0]
    );
}
