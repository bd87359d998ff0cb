//! What the operator does meanwhile.

use hither_client::Transport;

use super::{functions::revised, stage::*};
use crate::{
    durability::fixtures::{dump, info_text, library, populate},
    monitoring::fixtures as monitoring,
};

/// Tenants with names that never come again use a bit of everything, and are dropped while connected.
pub fn host_visitors(role: &Role<'_>) -> Legacy {
    let site = role.site();
    for visit in (0u64..).take_while(|_| role.goes_on()) {
        let name = format!("visitor-{visit}");
        let options = format!("MEMORY 32mb ATTACH yes {PATIENT}");
        let mut client = tenant(&site.server, &name, &options);
        client.function_load(revised(&library("own"))).unwrap();
        client.fcall("own_store", ["a", "b"], visit).unwrap();
        let store = site.options(&name).attach().unwrap();
        let view = store.view("a").unwrap().unwrap();
        if fastrand::u8(..4) == 0 {
            populate(&mut client);
            let before = dump(&mut client);
            // A new quota moves an attachable tenant to another arena.
            site.manage(&format!("TENANT SET {name} MEMORY 48mb"));
            assert!(dump(&mut client) == before);
        }
        assert_eq!(read(&store, "b"), visit.to_string());

        let options = site.server.options().user(&name).password(SECRET);
        let mut by_datagram = options.transport(Transport::Udp).connect().unwrap();
        assert_eq!(text(&mut by_datagram, "GET a"), visit.to_string());
        let mut waiting = ["BLPOP nothing 0", "SUBSCRIBE news", "WATCH absent"].map(|line| {
            let mut raw = raw_login(&site.server, &name);
            raw.send(&words(line));
            raw
        });
        rest(100);
        site.manage(&format!("TENANT DROP {name}"));
        for raw in &mut waiting {
            raw.receive_until_closed();
        }
        assert_eq!(*view, *visit.to_string().as_bytes());
    }
    // A snapshot is what puts a change of tenants on disk under any policy.
    site.manage("SAVE");
    Box::new(|site| {
        let tenants = flattened(&run(&mut site.server.client(), "TENANT LIST"));
        assert!(!tenants.contains("visitor-"), "{tenants}");
    })
}

/// These come on top of the snapshots that the log's growth starts.
pub fn snapshot(role: &Role<'_>) -> Legacy {
    let mut operator = role.site().server.client();
    while role.goes_on() {
        let line = fastrand::choice(["SAVE", "BGSAVE SCHEDULE"]).unwrap();
        run(&mut operator, line);
        assert_disk_is_well(role.site());
        rest(role.stage.plan.length.as_millis() as u64 / 20);
    }
    Box::new(assert_disk_is_well)
}

fn assert_disk_is_well(site: &Site) {
    for status in ["rdb_last_bgsave_status", "aof_last_write_status"] {
        assert_eq!(info_text(&mut site.server.client(), status), "ok");
    }
}

/// No counter may ever go down.
pub fn scrape(role: &Role<'_>) -> Legacy {
    let (server, mut before) = (&role.site().server, Default::default());
    let (http, mut operator) = (server.http().unwrap(), server.client());
    while role.goes_on() {
        let now = monitoring::scrape(&http);
        for (series, earlier) in std::mem::replace(&mut before, now) {
            let is_counter = series.split('{').next().unwrap().ends_with("_total");
            if let Some(&later) = before.get(&series).filter(|_| is_counter) {
                assert!(later >= earlier, "{series} fell from {earlier} to {later}");
            }
        }
        for line in ["INFO", "CLIENT LIST", "SLOWLOG GET", "TENANT LIST"] {
            run(&mut operator, line);
        }
        rest(500);
    }
    Box::new(|site| {
        assert_eq!(
            monitoring::status(&site.server.http().unwrap(), "/healthz"),
            200
        )
    })
}
