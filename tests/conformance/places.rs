//! The random sequences again, from the other places where commands run. Valkey runs them in `MULTI`.

use hither_client::Placement;
use hither_commands::Flags;
use hither_resp::{Protocol, Value, Writer};

use super::{
    generator::Generator,
    pair::{Pair, Servers},
    wire::{Request, words},
};
use crate::{
    functions::fixtures::probe,
    support::{Client, Server},
};

/// Runs requests as one transaction. It returns their replies, or is asked to take them all back.
type Place<'a> = &'a mut dyn FnMut(&[Request], bool) -> Vec<Value>;

fn run(servers: &Servers, stream: u64, members: usize, rounds: usize, place: Place) {
    let mut pair = servers.connect(Protocol::Resp3);
    let mut generator = Generator::with_collections(stream, members).with_blocking();
    for round in 0..rounds {
        let requests = (0..generator.rng.usize(1..20)).map(|_| generator.request());
        let requests: Vec<_> = requests.filter(runs_anywhere).collect();
        if round % 8 == 7 {
            place(&requests, true);
        } else {
            compare(&mut pair, &requests, &place(&requests, false));
        }
        if round % 32 == 31 {
            pair.pipeline(&generator.inventory());
        }
    }
    pair.pipeline(&generator.inventory());
}

/// A request of the wrong length would make Valkey discard the whole transaction.
fn runs_anywhere(request: &Request) -> bool {
    let request: hither_resp::OwnedArgs = request.iter().collect();
    hither_commands::lookup(request.args()).is_ok_and(|spec| spec.name != "select")
}

fn blocks(request: &Request) -> bool {
    hither_commands::find(&request[0]).is_some_and(|spec| spec.flags.contains(Flags::BLOCKS))
}

fn compare(pair: &mut Pair, requests: &[Request], ours: &[Value]) {
    let ours: Vec<_> = ours
        .iter()
        .map(|value| {
            let mut out = Writer::new(Protocol::Resp3);
            encode(value, &mut out);
            out.to_vec()
        })
        .collect();
    let script = [&[words("MULTI")], requests, &[words("EXEC")]].concat();
    pair.require_of_valkey(&script, &ours);
}

fn encode(value: &Value, out: &mut Writer) {
    match value {
        Value::Null => out.null(),
        Value::Simple(text) => out.simple(text),
        Value::Error(text) => out.error(text),
        Value::Integer(number) => out.integer(*number),
        Value::Double(number) => out.double(*number),
        Value::Bulk(bytes) => out.bulk(bytes),
        Value::Array(items) => out.array(items.len()),
        Value::Set(items) => out.set(items.len()),
        Value::Map(pairs) => {
            out.map(pairs.len());
            pairs
                .iter()
                .flat_map(|(name, value)| [name, value])
                .for_each(|it| encode(it, out));
        }
        other => panic!("no data command replies with {other:?}"),
    }
    value
        .as_slice()
        .unwrap_or_default()
        .iter()
        .for_each(|item| encode(item, out));
}

fn call_script(client: &mut Client, requests: &[Request], fails: bool) -> Vec<Value> {
    let counted: Vec<_> = requests
        .iter()
        .map(|request| (request.len(), request))
        .collect();
    match client.fcall("script", (), (i32::from(fails), counted)) {
        Ok(Value::Array(replies)) if !fails => replies,
        Err(error) if fails && error.to_string().starts_with("UNDONE") => Vec::new(),
        other => panic!("the call ended in {other:?}"),
    }
}

#[test]
fn inside_a_function() {
    let servers = Servers::start();
    let mut client = servers.hither.client();
    client.function_load(probe()).unwrap();
    run(&servers, 50, 400, 800, &mut |requests, fails| {
        call_script(&mut client, requests, fails)
    });
}

/// Nearly all these collections stay packed. A call that meets a tree or scans returns to the server.
#[test]
fn in_a_call_that_is_pushed_back() {
    const ROUNDS: usize = 800;
    let servers = Servers::start();
    let options = servers.hither.options().placement(Placement::Client);
    let mut client = options.connect().unwrap();
    client.function_load(probe()).unwrap();
    run(&servers, 52, 20, ROUNDS, &mut |requests, fails| {
        call_script(&mut client, requests, fails)
    });
    let counts = client.placement_counts();
    assert!(counts.on_client > ROUNDS as u64 / 2, "{counts:?}");
}

#[test]
fn on_an_attached_client() {
    let directory = tempfile::tempdir().unwrap();
    let socket = directory.path().join("socket");
    let servers = Servers {
        hither: Server::hither(&["--socket", socket.to_str().unwrap()]),
        valkey: Server::valkey(&[]),
    };
    let store = hither_local::attach(socket).unwrap();
    let reply = |result| match result {
        Err(hither_local::Error::Command(text)) => Ok(Value::Error(text)),
        result => result,
    };
    run(&servers, 51, 400, 800, &mut |requests, fails| {
        // Outside a transaction a blocking pop would sleep.
        if !fails && requests.len() % 2 == 0 && !requests.iter().any(blocks) {
            return requests
                .iter()
                .map(|request| reply(store.command(request)).unwrap())
                .collect();
        }
        let outcome = store.transaction(|transaction| {
            let replies = requests
                .iter()
                .map(|request| reply(transaction.command(request)));
            let replies = replies.collect::<Result<Vec<_>, _>>()?;
            if fails {
                Err(hither_local::Error::TimedOut)
            } else {
                Ok(replies)
            }
        });
        match outcome {
            Err(hither_local::Error::TimedOut) => Vec::new(),
            outcome => outcome.unwrap(),
        }
    });
}
