//! `LATENCY`, and the sections of `INFO` about commands.

use super::fixtures::*;

fn integers(values: &[Value]) -> Vec<i64> {
    values.iter().filter_map(Value::as_integer).collect()
}

#[test]
fn spikes_are_noted_once_there_is_a_threshold() {
    let server = Server::with_password(&[]);
    let [mut ann, mut bob] = ["ann", "bob"].map(|name| tenant(&server, name, "CPU-LIMIT 450"));
    spin(&mut ann, "0");
    assert_eq!(run(&mut ann, "LATENCY LATEST"), Value::Array(vec![]));
    assert_has(
        text(&mut ann, "LATENCY DOCTOR"),
        "CONFIG SET latency-monitor-threshold",
    );

    run(
        &mut server.client(),
        "CONFIG SET latency-monitor-threshold 400",
    );
    spin(&mut ann, "0");
    let latest = run(&mut ann, "LATENCY LATEST");
    let [Value::Array(event)] = latest.as_slice().unwrap() else {
        panic!("{latest:?}");
    };
    let (time, ms) = (integers(event)[0], integers(event)[1]);
    assert!(ms >= 450 && event[0] == bulk("command"));
    assert_eq!(integers(event), [time, ms, ms, ms, 1]);
    let history = run(&mut ann, "LATENCY HISTORY command");
    assert_eq!(
        integers(history.as_slice().unwrap()[0].as_slice().unwrap()),
        [time, ms]
    );
    assert_starts(
        text(&mut ann, "LATENCY GRAPH command"),
        &format!("command - high {ms} ms"),
    );
    assert_starts(text(&mut ann, "LATENCY DOCTOR"), "command: 1 spikes");

    assert_has(refused(&mut bob, "LATENCY GRAPH command"), "No samples");
    assert_eq!(number(&mut bob, "LATENCY RESET"), 0);
    assert_eq!(number(&mut ann, "LATENCY RESET nosuch fast-command"), 0);
    assert_eq!(number(&mut ann, "LATENCY RESET command command"), 1);
    assert_eq!(
        run(&mut ann, "LATENCY HISTORY command"),
        Value::Array(vec![])
    );
    assert_has(
        refused(&mut ann, "LATENCY GRAPH command"),
        "No samples available",
    );
}

#[test]
fn counts_of_commands_and_errors_are_valkeys_on_every_path() {
    let script = "SET a 1; GET a; GET a; GET b; HSET h a 1; HSET h b 2; HSET h c 3; LPUSH a 1; GET; NOSUCH; \
        INCR h; BLPOP a 0.01; BLPOP none 0.01; OBJECT ENCODING a; INFO commandstats errorstats";
    let [ours, theirs] = [Server::hither(&[]), Server::valkey(&[])].map(|server| {
        let mut raw = server.raw();
        raw.send_bytes(script.replace("; ", "\r\n") + "\r\n");
        let replies = Vec::from_iter(script.split(';').map(|_| raw.receive()));
        let without_times = |line: &str| {
            Vec::from_iter(line.split(',').filter(|it| !it.starts_with("usec"))).join(",")
        };
        // Valkey sends itself some CONFIG GET as it starts.
        let lines = replies.last().unwrap().as_str().unwrap().lines();
        let lines = lines.filter(|line| !line.contains("config|get"));
        std::collections::BTreeSet::from_iter(lines.map(without_times))
    });
    assert_eq!(ours, theirs);
    assert!(ours.contains("cmdstat_get:calls=3,rejected_calls=1,failed_calls=0"));
}

#[test]
fn a_long_call_has_its_own_time_and_not_a_share() {
    let server = Server::with_password(&[]);
    let mut ann = tenant(&server, "ann", "CPU-LIMIT 450");
    ann.function_load(spinner(0)).unwrap();
    let mut pipeline = Pipeline::new();
    pipeline
        .add(("GET", "a"))
        .add(("FCALL", "spin", 0))
        .add(("GET", "a"))
        .add(("BLPOP", "none", "0.5"));
    ann.pipeline(&pipeline).unwrap();

    let all = text(&mut ann, "INFO all");
    let time_us = |name: &str| {
        let line = all.split_once(&format!("cmdstat_{name}:")).unwrap().1;
        line.split(['=', ','])
            .nth(3)
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    assert!(
        time_us("fcall") >= 450_000 && time_us("get") + time_us("blpop") < 300_000,
        "{all}"
    );
    assert_has(&all, "latency_percentiles_usec_fcall:p50=");
    assert!(!text(&mut ann, "INFO").contains("cmdstat_"));

    let histograms = run(&mut ann, "LATENCY HISTOGRAM FCALL function nosuch");
    assert!(matches!(&histograms, Value::Map(all) if all.len() == 2));
    assert!(histograms.field("function|load").is_some());
    let Some(Value::Map(buckets)) = histograms.field("fcall").unwrap().field("histogram_usec")
    else {
        panic!("{histograms:?}");
    };
    let bound_us = time_us("fcall").next_power_of_two() as i64;
    assert_eq!(buckets, &[(Value::Integer(bound_us), Value::Integer(1))]);
}
