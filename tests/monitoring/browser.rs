//! The console in headless Chromium. This prepares a server, and `browser/console.test.js` looks at it.

use std::process::Command;

use hither_client::Placement;

use super::fixtures::*;

#[test]
fn the_console_works_in_chromium() {
    let directory = tempfile::tempdir().unwrap();
    let socket = directory.path().join("socket");
    let (server, http) = serving(&[
        "--socket",
        socket.to_str().unwrap(),
        "--slowlog-log-slower-than",
        "0",
    ]);
    let mut shop = tenant(&server, "shop", "MEMORY 128mb ATTACH yes CPU-LIMIT 60000");
    tenant(&server, "rival", "");
    for login in ["guest", "leaver"] {
        run(
            &mut server.client(),
            &format!("TENANT LOGIN-SET shop {login} ROLE read-only PASSWORD {SECRET}"),
        );
    }

    shop.function_load(hither_libraries::BASICS).unwrap();
    shop.set("frame", pattern(2 * MIB)).unwrap();
    for_each(&mut shop, 0..250, |it| ("SET", format!("user:{it}"), it));
    for_each(&mut shop, 0..150, |it| {
        ("ZADD", "scores", it, format!("player {it}"))
    });
    let finisher = server
        .options()
        .user("shop")
        .password(SECRET)
        .placement(Placement::Client);
    finisher
        .connect()
        .unwrap()
        .fcall("get1", "user:1", ())
        .unwrap();
    for_each(&mut shop, 0..3, |_| ("FCALL", "get1", 1, "user:1"));
    let attached = hither_local::Options::new(&socket)
        .login("shop", SECRET)
        .attach()
        .unwrap();
    let _view = attached.view("frame").unwrap();

    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../tests/monitoring/browser/console.test.js"
    );
    let output = Command::new(hither_launch::program("node", "node").unwrap())
        .arg(script)
        .env("NODE_PATH", installed("browser", "node_modules"))
        .env("CONSOLE_URL", format!("http://{}/", http.address()))
        .env("SERVER_PORT", server.address().port().to_string())
        .env("OPERATOR_PASSWORD", Server::PASSWORD)
        .env("TENANT_PASSWORD", SECRET)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
}
