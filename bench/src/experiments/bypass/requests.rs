//! Single requests by each way: the throughput of many connections, and the round trip of one.

use anyhow::Result;
use hither_client::Transport;
use hither_launch::Network;
use hither_load::{
    Report,
    workloads::{Access, Dataset, Records},
};

use super::{Site, excuse};
use crate::{
    Axis, Check, Plot, Table,
    contest::take_turns,
    figures::{count, median, rate},
    rig::Rig,
};

const WAYS: [&str; 4] = ["AF_XDP", "Kernel UDP", "TCP", "Valkey"];
const REQUESTS: [(&str, Access); 2] = [("GET", Access::Plain), ("FCALL get1", Access::Get1)];
const CONNECTIONS: usize = 50;

pub fn measure(rig: &Rig) -> Result<Table> {
    if let Some(table) = excuse() {
        return Ok(table);
    }
    let (bypassed, plain) = (Network::pair()?, Network::pair()?);
    let valkey = rig
        .fast_valkey()
        .password(format!("{:032x}", fastrand::u128(..)));
    let sites = [
        Site::hither(rig, &bypassed, true)?,
        Site::hither(rig, &plain, false)?,
        Site::start(&plain, valkey)?,
    ];
    let dataset = Dataset::new(rig.settings.keys, 0.0)?;
    let workloads = REQUESTS.map(|(_, access)| Records::new(dataset.clone(), 0, access));
    rig.progress("loading data");
    sites
        .iter()
        .try_for_each(|site| site.prepare(&workloads[1]))?;

    let ways = [
        (0, Transport::Xdp),
        (1, Transport::Udp),
        (1, Transport::Tcp),
        (2, Transport::Tcp),
    ];
    let contest = |connections, figure: fn(&Report) -> f64| -> Result<Vec<[f64; 4]>> {
        rig.progress(&format!("{connections} at a time"));
        let loads = ways
            .iter()
            .map(|&(site, transport)| sites[site].load(rig, transport, connections));
        let mut loads = loads.collect::<Result<Vec<_>>>()?;
        let each = workloads.iter().map(|workload| {
            let rounds = take_turns(rig, ways.len(), |way, length| {
                Ok(figure(&loads[way].run(workload, length)?))
            })?;
            Ok(std::array::from_fn(|way| {
                median(rounds[way].iter().copied())
            }))
        });
        each.collect()
    };
    let rates = contest(CONNECTIONS, Report::ops_per_second)?;
    let round_trips_ns = contest(1, |report| report.latency(50.0).as_nanos() as f64)?;
    Ok(tabulate(rig, &rates, &round_trips_ns))
}

fn tabulate(rig: &Rig, rates: &[[f64; 4]], round_trips_ns: &[[f64; 4]]) -> Table {
    let caption = format!(
        "One request in each packet, on a veth pair in copy mode: {} records, chosen evenly. Throughput \
         is with {CONNECTIONS} connections, and the median round trip with one. Hither and the load never sleep.",
        count(rig.settings.keys)
    );
    let mut table = Table::new(caption, &[&[""], &WAYS[..]].concat());
    let kinds = || Axis::steps("Request", REQUESTS.map(|it| it.0));
    let mut throughput = Plot::bars("Throughput by transport", kinds(), Axis::rate("Requests"));
    let mut latency = Plot::bars("Round trip by transport", kinds(), Axis::time_ns("Median"));
    let micros = |ns: f64| format!("{:.1} µs", ns / 1e3);
    for (((name, _), &rates), &times_ns) in REQUESTS.iter().zip(rates).zip(round_trips_ns) {
        let ([xdp, _, tcp, valkey], [xdp_ns, _, tcp_ns, _]) = (rates, times_ns);
        let mut add = |what: &str, cells: [String; 4], check| {
            table.add(&format!("`{name}`, {what}"), cells, Some(check))
        };
        add(
            "throughput against TCP",
            rates.map(rate),
            Check::at_least(2.0, "x", xdp / tcp),
        );
        add(
            "the same against Valkey",
            Default::default(),
            Check::at_least(3.0, "x", xdp / valkey),
        );
        add(
            "round trip",
            times_ns.map(micros),
            Check::at_most(9.0, " µs", xdp_ns / 1e3),
        );
        add(
            "the same against TCP",
            Default::default(),
            Check::at_most(0.6, "x", xdp_ns / tcp_ns),
        );
        for (way, name) in WAYS.into_iter().enumerate() {
            throughput.step(name, rates[way]);
            latency.step(name, times_ns[way]);
        }
    }
    let ours = format!("{}, over a veth pair", micros(round_trips_ns[1][0]));
    table.paper(
        "Splinter, abstract",
        "a median round trip of less than 9 µs, with DPDK on 40 Gb/s cards",
        ours,
    );
    table.plot(throughput);
    table.plot(latency);
    table
}
