//! No command shows or changes another tenant's state.
//!
//! Every command of the table is sent to two servers, of which only one has the tenant `victim`, with
//! that tenant's names as its arguments. The replies must be the same, and the victim unchanged.

use hither_commands::{Flags, Spec};

use super::fixtures::*;

/// Requests beside the one that is made from a command's syntax. `ID` and `ADDRESS` stand for those of
/// the victim's connection, and `LIBRARY` for a module with the name of the victim's, whose SHA-256 is `HASH`.
const EXAMPLES: &[(&str, &str)] = &[
    (
        "auth",
        "AUTH victim guess; GET loot; AUTH USER SECRET; GET loot",
    ),
    ("hello", "HELLO 3 AUTH victim guess; GET loot; HELLO 3"),
    ("reset", "RESET; GET loot"),
    ("select", "SELECT 1; KEYS *; FLUSHDB"),
    ("copy", "COPY loot other DB 1 REPLACE"),
    ("waitaof", "WAITAOF 0 0 0"),
    ("exec", "MULTI; GET loot; FLUSHALL; EXEC"),
    ("discard", "MULTI; DISCARD"),
    ("info", "INFO keyspace; INFO tenants"),
    ("command|getkeys", "COMMAND GETKEYS GET loot"),
    (
        "command|getkeysandflags",
        "COMMAND GETKEYSANDFLAGS GET loot",
    ),
    (
        "config|set",
        "CONFIG SET maxmemory-policy allkeys-lru; CONFIG SET maxmemory-policy noeviction",
    ),
    ("client|setinfo", "CLIENT SETINFO LIB-NAME other"),
    ("client|list", "CLIENT LIST ID ID; CLIENT LIST USER victim"),
    (
        "client|kill",
        "CLIENT KILL ADDRESS; CLIENT KILL ID ID; CLIENT KILL ADDR ADDRESS; CLIENT KILL USER victim; CLIENT KILL TYPE normal",
    ),
    (
        "fcall",
        "FCALL get1 1 loot; FUNCTION LOAD LIBRARY; FCALL get1 1 loot; FCALL transfer 2 loot other 1",
    ),
    (
        "fcall_ro",
        "FCALL_RO get1 1 loot; FUNCTION LOAD LIBRARY; FCALL_RO get1 1 loot",
    ),
    (
        "function|load",
        "FUNCTION LOAD LIBRARY; FUNCTION LOAD REPLACE LIBRARY",
    ),
    ("function|list", "FUNCTION LIST WITHCODE"),
    (
        "placement|function",
        "PLACEMENT FUNCTION get1; FUNCTION LOAD LIBRARY; PLACEMENT FUNCTION get1",
    ),
    (
        "placement|library",
        "placement library HASH; FUNCTION LOAD LIBRARY; placement library HASH",
    ),
    ("placement|fetch", "PLACEMENT FETCH 1 0 loot"),
    (
        "fcall_placed",
        "FCALL_PLACED c get1 1 loot; FUNCTION LOAD LIBRARY; FCALL_PLACED a get1 1 loot",
    ),
    (
        "placement|commit",
        "PLACEMENT COMMIT 1 hash transfer OK 0 0 0 loot 1 0 other",
    ),
    (
        "function|delete",
        "FUNCTION DELETE basics; FUNCTION LOAD LIBRARY; FUNCTION DELETE basics",
    ),
    ("tenant|usage", "TENANT USAGE victim"),
    ("waitkey", "WAITKEY loot 0.01"),
    ("lset", "RPUSH loot 1; LSET loot 0 2"),
];

/// Commands whose replies hold times, ports or numbers of connections. Only their digits may differ.
const VOLATILE: &str =
    "time hello info client|id client|info client|list client|kill tenant|usage placement|stats";

/// A request with the arguments that a command cannot do without.
fn from_syntax(spec: &Spec) -> String {
    let (mut request, mut depth) = (spec.name.replace('|', " "), 0);
    for word in words(spec.syntax) {
        depth += word.matches(['[', '<']).count();
        let choice = ["<LEFT|RIGHT>", "<MIN|MAX>", "<BEFORE|AFTER>"].contains(&word);
        let is_needed = depth == 0 || choice;
        depth -= word.matches([']', '>']).count();
        let argument = match word {
            "key" | "key1" | "source" => "loot",
            "key2" | "destination" | "newkey" => "other",
            "name" | "tenant" => "victim",
            "library" => "basics",
            "pattern" => "*",
            "cursor" | "start" | "index1" => "0",
            "index" | "index2" | "numkeys" => "1",
            "first" => "-",
            "last" => "+",
            _ if choice => word[1..].split('|').next().unwrap(),
            "timeout" => "0.01",
            _ => "100000",
        };
        request.extend(is_needed.then(|| format!(" {argument}")));
    }
    let missing = usize::from(spec.arity.unsigned_abs()).saturating_sub(words(&request).len());
    request + &" loot".repeat(missing)
}

/// The tenant whose state must stay its own.
struct Victim {
    client: Client,
    /// It watches the keys, and so notices even a write that leaves a value as it was.
    watcher: Client,
    operator: Client,
}

impl Victim {
    fn new(server: &Server) -> Self {
        let mut client = tenant(server, "victim", "MEMORY 77mb WEIGHT 7");
        client.function_load(hither_libraries::BASICS).unwrap();
        let lines = "CLIENT SETNAME private; SELECT 1; SET loot private; SELECT 0; \
            SET loot 4242 EX 100000; SET private private";
        lines.split(';').for_each(|line| _ = run(&mut client, line));
        let mut watcher = server.login("victim", SECRET);
        run(&mut watcher, "WATCH loot other private");
        Self {
            client,
            watcher,
            operator: server.client(),
        }
    }

    fn state(&mut self) -> Vec<Value> {
        let lines = "SELECT 1; DBSIZE; GET loot; SELECT 0; DBSIZE; MGET loot other private; PEXPIRETIME loot; \
            FUNCTION LIST; CONFIG GET *; CLIENT GETNAME; INFO clients";
        let mut state = Vec::from_iter(lines.split(';').map(|line| run(&mut self.client, line)));
        let usage = run(&mut self.operator, "TENANT USAGE victim");
        state.extend(["writes", "calls", "errors"].map(|name| usage.field(name).unwrap().clone()));
        let tenants = run(&mut self.operator, "TENANT LIST");
        state.extend(tenants.as_slice().unwrap().iter().cloned());
        state
    }
}

/// Runs a script on a new connection, with `prelude` for the user's own data, and returns the replies.
fn attempt(
    server: &Server,
    user: &str,
    prelude: &str,
    script: &str,
    target: &[String; 2],
) -> Vec<Value> {
    let mut raw = raw_login(server, user);
    let script = format!("FLUSHALL; FUNCTION FLUSH; {prelude}; {script}");
    let hash = ring::digest::digest(&ring::digest::SHA256, hither_libraries::BASICS);
    let mut replies = Vec::new();
    for line in script.split(';').map(words).filter(|line| !line.is_empty()) {
        let request = line.iter().enumerate().map(|(index, &word)| match word {
            "ID" if index == 3 => target[0].as_bytes(),
            "ADDRESS" => target[1].as_bytes(),
            "LIBRARY" => hither_libraries::BASICS,
            "HASH" => hash.as_ref(),
            "USER" if index == 1 => user.as_bytes(),
            "SECRET" => SECRET.as_bytes(),
            word => word.as_bytes(),
        });
        replies.push(raw.call(&Vec::from_iter(request)));
    }
    // The connection has left its tenant by the time that it is closed.
    raw.stream().shutdown(std::net::Shutdown::Write).ok();
    raw.receive_until_closed();
    replies.split_off(2 + usize::from(!prelude.is_empty()))
}

/// The text of the replies, less the digits that may differ between two servers.
fn comparable(spec: &Spec, script: &str, replies: &[Value]) -> String {
    let text = flattened(&Value::Array(replies.to_vec()));
    if spec.name == "latency|histogram" {
        // So does the number of buckets, which leaves the names of the commands.
        return text
            .replace("Integer", "")
            .replace(|it: char| !it.is_alphabetic(), "");
    }
    let is_volatile = words(VOLATILE).contains(&spec.name) && !script.contains("keyspace");
    let lines = text
        .lines()
        .filter(|line| !line.starts_with("run_id:") && !line.contains("_human:"));
    let characters = lines.flat_map(str::chars);
    characters
        .filter(|it| !(is_volatile && it.is_ascii_digit()))
        .collect()
}

#[test]
fn no_command_shows_or_changes_another_tenants_state() {
    // What is slow depends on the machine. The slow log's own tests check that it is the tenant's.
    let flags = ["--workers", "1", "--slowlog-log-slower-than", "-1"];
    let servers = [(); 2].map(|()| Server::with_password(&flags));
    for server in &servers {
        run(
            &mut server.client(),
            &format!("TENANT CREATE intruder PASSWORD {SECRET}"),
        );
    }
    let mut victim = Victim::new(&servers[0]);
    // On the other server too, the victim's number is that of no connection of the intruder's.
    (0..10).for_each(|_| drop(servers[1].client()));
    let description = text(&mut victim.client, "CLIENT INFO");
    let target = [0, 1].map(|index| {
        words(&description)[index]
            .split_once('=')
            .unwrap()
            .1
            .to_owned()
    });
    let before = victim.state();

    for spec in hither_commands::all() {
        let plain = from_syntax(spec);
        let examples = EXAMPLES.iter().filter(|(name, _)| *name == spec.name);
        let mut scripts = Vec::from_iter(examples.map(|(_, script)| (*script).to_owned()));
        if !spec.flags.intersects(Flags::NO_AUTH | Flags::NO_MULTI) && spec.name != "exec" {
            scripts.push(format!("MULTI; {plain}; EXEC"));
        }
        scripts.push(plain);
        // `ATTACH` works only on a Unix socket; the tests of local attach check what it hands over.
        // `DATAGRAM` needs a UDP port, and the tests of that transport check what a token reaches.
        // `LATENCY GRAPH` needs a spike, and the tests of monitoring check whose those are.
        let is_elsewhere = matches!(spec.name, "attach" | "datagram" | "latency|graph");
        let mut has_run = spec.subcommands().next().is_some() || is_elsewhere;
        for (script, prelude) in scripts.iter().flat_map(|it| [(it, ""), (it, "SET loot 1")]) {
            let [beside, alone] = servers
                .each_ref()
                .map(|it| attempt(it, "intruder", prelude, script, &target));
            let shown = comparable(spec, script, &beside);
            assert_eq!(shown, comparable(spec, script, &alone), "{script}");
            assert!(
                !shown.contains("private") && !shown.contains("4242"),
                "{script}: {shown}"
            );
            has_run |= match &beside[..] {
                [Value::Error(text)] if spec.flags.contains(Flags::OPERATOR) => {
                    text.starts_with("NOPERM")
                }
                _ if spec.flags.contains(Flags::OPERATOR) => false,
                _ if script.starts_with("MULTI")
                    && script.ends_with(&format!("{}; EXEC", scripts.last().unwrap())) =>
                {
                    false
                }
                replies => !matches!(replies.last(), Some(Value::Error(_))),
            };
        }
        assert!(
            has_run,
            "`{}` was only ever refused. Add a request that works to EXAMPLES in {}",
            spec.name,
            file!()
        );
        assert_eq!(victim.state(), before, "after {}", spec.name);
    }
    run(&mut victim.watcher, "MULTI");
    assert_eq!(run(&mut victim.watcher, "EXEC"), Value::Array(vec![]));
    raw_login(&servers[0], "victim");
}

#[test]
fn the_operators_data_commands_stay_in_its_own_tenant() {
    let server = Server::with_password(&[]);
    let mut victim = Victim::new(&server);
    let before = victim.state();
    let operator = &mut victim.operator;
    assert_eq!(run(operator, "KEYS *"), Value::Array(vec![]));
    assert!(!text(operator, "CLIENT LIST").contains("victim"));
    for line in ["FLUSHALL", "FUNCTION FLUSH", "CLIENT KILL TYPE normal"] {
        run(operator, line);
    }
    assert_eq!(victim.state(), before);
}
