//! `hither demo`.

use super::{fail, succeed};
use crate::support::cli;

/// The round trips and the answer in each row of the demo's table.
fn rows(output: &str) -> Vec<[&str; 2]> {
    let rows = output.lines().filter_map(|line| line.split_once(" ms "));
    let words = rows.map(|(row, _)| row.split_whitespace().rev().collect::<Vec<_>>());
    words.map(|words| [words[2], words[1]]).collect()
}

#[test]
fn the_generated_graph_gives_the_same_answers_each_way() {
    let output = succeed(cli().arg("demo"));
    assert!(output.contains("4000 nodes"), "{output}");
    let answers: Vec<_> = rows(&output).iter().map(|[_, answer]| *answer).collect();
    assert_eq!(answers, [answers[0]; 4], "{output}");

    let loads = output.lines().filter_map(|line| line.split_once("% here"));
    let percent = |(row, _): (&str, _)| row.rsplit(' ').next().unwrap().parse().unwrap();
    let here: Vec<u32> = loads.map(percent).collect();
    assert!(
        here.len() == 4 && here[1] + here[3] > here[0] + here[2],
        "{output}"
    );
}

#[test]
fn an_edge_list_keeps_its_own_ids_and_a_bad_line_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        "\u{feff}# a triangle and a tail\r\nfrom,to\r\n5,9\r\n9,70\r\n70,5\r\n70,800\r\n",
    )
    .unwrap();
    let output = succeed(cli().arg("demo").arg(file.path()));
    assert!(output.contains("4 nodes and 4 edges"), "{output}");
    assert!(output.contains("From node 70 with k = 2"), "{output}");
    assert_eq!(
        rows(&output),
        [["9", "21"], ["3", "21"], ["1", "21"], ["0", "21"]]
    );

    let output = succeed(cli().args(["demo", "--json"]).arg(file.path()));
    let data: serde_json::Value = output.parse().unwrap();
    assert_eq!([&data["node"], &data["ways"][3]["answer"]], [70, 21]);

    std::fs::write(&file, "1 2\n2 three\n").unwrap();
    let error = fail(cli().arg("demo").arg(file.path()));
    assert!(
        error.contains("line 2") && error.contains("2 three"),
        "{error}"
    );
}
