//! Which of the libraries' calls can be handed back, and what that shows to the client.

use hither_client::{Client, Convert, Pipeline, Placement, Value};

use crate::local::fixtures::{SECRET, SHOP, Site};

fn site_with(library: &[u8]) -> Site {
    let site = Site::with("MEMORY 256mb CPU-LIMIT 60000");
    site.remote().function_load(library).unwrap();
    site
}

/// A client that finishes every call that it can.
fn finisher(site: &Site, login: &str) -> Client {
    let options = site.server.options().user(login).password(SECRET);
    options.placement(Placement::Client).connect().unwrap()
}

/// Makes a call from its words, and says whether the client finished it.
fn call(client: &mut Client, line: &str) -> (Value, bool) {
    let (before, words) = (client.placement_counts(), Vec::from_iter(line.split(' ')));
    let reply = client.fcall(words[0], (), &words[1..]).unwrap();
    (
        reply,
        client.placement_counts().on_client > before.on_client,
    )
}

#[test]
fn tao_travels_with_short_lists_and_stays_with_long_ones() {
    let site = site_with(hither_libraries::TAO);
    let (mut here, mut there) = (finisher(&site, SHOP), site.remote());
    there = there.with_placement(Placement::Server);
    there.command(("SELECT", 1)).unwrap();
    let mut both = |line: &str| {
        let (reply, is_here) = call(&mut here, line);
        assert_eq!(call(&mut there, line), (reply, false), "{line}");
        is_here
    };
    for line in [
        "tao_assoc_define likes liked_by",
        "tao_assoc_define saw",
        "tao_obj_add user name Ada",
        "tao_obj_update 1 born 1815",
        "tao_obj_unset 1 name",
        "tao_obj_get 1",
        "tao_assoc_add 1 likes 2 10 how much",
        "tao_assoc_add 1 likes 3 20",
        "tao_assoc_add 1 likes 4 30",
        "tao_assoc_change_type 1 likes 3 saw",
        "tao_assoc_delete 4 liked_by 1",
        "tao_assoc_count 1 likes",
        "tao_assoc_range 2 liked_by 0 10",
        "tao_assoc_time_range 1 saw max 0 10",
        "tao_obj_delete 1",
    ] {
        assert!(both(line), "{line} ran on the server");
    }

    for fan in 1..=128 {
        assert!(both(&format!("tao_assoc_add {fan} likes 0 {fan}")), "{fan}");
    }
    assert!(both("tao_assoc_range 0 liked_by 0 200"));
    assert!(!both("tao_assoc_add 129 likes 0 129"));
    assert!(!both("tao_assoc_range 0 liked_by 0 200"));
    assert!(!both("tao_assoc_count 0 liked_by"));
    assert!(!both("tao_assoc_delete 7 likes 0"));
    assert!(both("tao_assoc_get 0 liked_by 6 7 8"));
}

#[test]
fn graph_queries_travel() {
    let site = site_with(hither_libraries::GRAPH);
    let key = |id: u32| [&b"g:"[..], &id.to_le_bytes()].concat();
    let mut client = finisher(&site, SHOP);
    let links = |id: u32| [id + 1, id + 2].map(u32::to_le_bytes).concat();
    let nodes: Pipeline = (0..20).map(|id| ("SET", key(id), links(id))).collect();
    client.pipeline(&nodes).unwrap();
    for (function, expected) in [
        ("graph_khop", Value::Integer(2 + 4 + 8)),
        ("graph_aggregate", Value::Integer(5 * 5)),
        ("graph_project", Value::Null),
        ("graph_list_get", Value::Bulk(links(2))),
    ] {
        assert_eq!(client.fcall(function, key(0), 2).unwrap(), expected);
    }
    assert_eq!(client.placement_counts().on_client, 4);
}

#[test]
fn handing_a_login_back_reveals_the_hash_but_never_to_a_call_only_login() {
    let site = site_with(hither_libraries::AUTH);
    let mut full = finisher(&site, SHOP);
    full.set("auth-cost", "4").unwrap();
    let verdicts = |client: &mut Client, calls: [(&str, &str); 3]| {
        calls.map(|(name, password)| {
            let reply = client.fcall(name, "auth:ada", password).unwrap();
            reply.convert::<bool>().unwrap()
        })
    };
    let calls = [
        ("auth_register", "right"),
        ("auth_verify", "right"),
        ("auth_verify", "wrong"),
    ];
    assert_eq!(verdicts(&mut full, calls), [true, true, false]);
    assert_eq!(full.placement_counts().on_client, 3);

    let hash: Vec<u8> = full.query(("GET", "auth:ada")).unwrap();
    let sees_hash = |client: &mut Client| {
        let offer = ("FCALL_PLACED", "c", "auth_verify", 1, "auth:ada", "wrong");
        holds(&client.command(offer).unwrap(), &hash)
    };
    assert!(sees_hash(&mut full));

    site.manage(&format!(
        "TENANT LOGIN-SET {SHOP} web ROLE call-only PASSWORD {SECRET}"
    ));
    let mut web = finisher(&site, &format!("{SHOP}/web"));
    assert!(!sees_hash(&mut web));
    assert_eq!(verdicts(&mut web, calls), [false, true, false]);
    assert_eq!(web.placement_counts().on_client, 0);
}

fn holds(reply: &Value, bytes: &[u8]) -> bool {
    let parts = reply.as_slice().unwrap_or_default();
    reply.as_bytes() == Some(bytes) || parts.iter().any(|part| holds(part, bytes))
}
