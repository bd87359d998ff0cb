//! `hither demo`.

use super::{fail, succeed};
use crate::support::cli;

/// The words of each row of the demo's table.
fn rows(output: &str) -> Vec<Vec<&str>> {
    let rows = output.lines().filter(|line| line.contains(" ms"));
    rows.map(|line| line.split_whitespace().collect()).collect()
}

#[test]
fn the_generated_graph_gives_the_same_answers_each_way() {
    let output = succeed(cli().arg("demo"));
    assert!(output.contains("4000 nodes"), "{output}");
    assert_eq!(rows(&output).len(), 3, "{output}");
    for row in rows(&output) {
        assert_eq!([row[6], row[10]], [row[2]; 2], "{output}");
    }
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
    let answers: Vec<_> = rows(&output)
        .iter()
        .map(|row| [row[0], row[1], row[10]])
        .collect();
    assert_eq!(answers, [["9", "8", "17"], ["70", "9", "21"]]);

    std::fs::write(&file, "1 2\n2 three\n").unwrap();
    let error = fail(cli().arg("demo").arg(file.path()));
    assert!(
        error.contains("line 2") && error.contains("2 three"),
        "{error}"
    );
}
