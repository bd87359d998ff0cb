//! JavaScript on a client. It is one test, since each process must first compile the engine.

use super::fixtures::*;

const LIBRARY: &str = r#"#!js name=counter
export function hit(keys, args) {
  const count = Number(db.getString(keys[0]) ?? 0) + Number(db.getString(args[0]));
  db.put(keys[0], String(count));
  return { count, length: db.command("STRLEN", keys[0]), half: count / 2 };
}
export function complain() { throw new Error("no"); }
"#;

#[test]
fn javascript_runs_on_a_client_unless_it_is_server_only() {
    let site = Site::with("MEMORY 256mb CPU-LIMIT 60000");
    let options = site.server.options().timeout(None);
    let mut other = placed(options.clone(), Placement::Server);
    let mut client = placed(options, Placement::Client);
    other.function_load(LIBRARY).unwrap();
    run(&mut other, "MSET here 90 there 90 step 11");
    let reply = client.fcall("hit", "here", "step").unwrap();
    assert_eq!(reply, other.fcall("hit", "there", "step").unwrap());
    assert_eq!(text(&mut other, "GET here"), "101");
    let error = refusal(client.fcall("complain", (), ()));
    assert_eq!(error, refusal(other.fcall("complain", (), ())));
    assert_eq!(counts(&client), [0, 2, 0, 0]);

    let homebound = LIBRARY.replace("name=counter", "name=counter placement=server");
    other.function_replace(homebound).unwrap();
    client.fcall("hit", "here", "step").unwrap();
    assert_eq!(counts(&client), [1, 2, 0, 0]);
}
