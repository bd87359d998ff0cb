//! A server that cannot have its ports or its interface says what to do.

use std::net::UdpSocket;

use hither_client::Transport;
use hither_launch::Network;

use super::fixtures::{is_privileged, launch_on};
use crate::support::{BINARY, Launch};

#[track_caller]
fn assert_refused(launch: Launch, remedy: &str) {
    let error = launch.start().unwrap_err().to_string();
    assert!(error.contains(remedy), "{error}");
}

#[test]
fn a_port_that_is_not_to_be_had_is_named() {
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let hither = Launch::hither(BINARY).args(["--workers", "2", "--udp-port"]);
    assert_refused(
        hither.clone().args([port]),
        "choose another with --udp-port",
    );
    assert_refused(hither.args(["65535"]), "--udp-port is at most 65534");
}

#[test]
fn an_unsuitable_interface_is_refused_with_the_remedy() {
    if !is_privileged() {
        return;
    }
    let network = Network::pair().unwrap();
    let side = &network.server;
    side.execute("ip link add spare mtu 1000 type veth peer name other")
        .unwrap();
    for (change, name, remedy) in [
        ("link show", "absent", "`ip link` lists them"),
        (
            "link show",
            "a-name-that-is-far-too-long",
            "no such interface",
        ),
        ("link show", "lo", "not an Ethernet interface"),
        ("link show", "hither0", "add --bind 192.0.2.2"),
        ("link show", "spare", "ip link set spare up"),
        ("link set spare up", "spare", "ip link set spare mtu 1280"),
        ("link set spare mtu 1280", "spare", "ip address add"),
    ] {
        side.execute(&format!("ip {change}")).unwrap();
        side.run(|| assert_refused(Launch::hither(BINARY).args(["--xdp", name]), remedy));
    }
}

#[test]
fn missing_privileges_are_named_and_those_that_are_named_suffice() {
    if !is_privileged() {
        return;
    }
    let network = Network::pair().unwrap();
    let with = |capabilities: &str| {
        let words = ["--inh-caps", "-all", "--bounding-set", capabilities, BINARY].map(Into::into);
        let launch = Launch::hither("setpriv")
            .leading_args(&words)
            .bind(Network::SERVER[0]);
        launch.args(["--xdp", Network::INTERFACE])
    };
    network.server.run(|| {
        for too_few in ["-all", "-all,+bpf,+net_admin", "-all,+bpf,+net_raw"] {
            assert_refused(
                with(too_few),
                "setcap cap_net_admin,cap_net_raw,cap_bpf,cap_ipc_lock+ep",
            );
        }
        with("-all,+net_admin,+net_raw,+bpf,+ipc_lock")
            .start()
            .unwrap();
    });
}

#[test]
fn an_interface_whose_driver_refuses_the_program_still_works() {
    if !is_privileged() {
        return;
    }
    // A veth's driver refuses while its peer may send frames that are larger than a page.
    let network = Network::pair().unwrap();
    network
        .client
        .execute("ip link set hither0 mtu 9000")
        .unwrap();
    let server = network
        .server
        .run(|| launch_on(Network::SERVER[0], Transport::Xdp).start())
        .unwrap();
    assert!(
        network
            .server
            .execute("ip link show hither0")
            .unwrap()
            .contains("xdpgeneric")
    );
    let mut client = network
        .client
        .run(|| server.options().transport(Transport::Udp).connect())
        .unwrap();
    assert_eq!(client.query::<u64>(("INCR", "n")).unwrap(), 1);
}
