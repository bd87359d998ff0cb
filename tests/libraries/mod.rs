//! The libraries of the papers' applications. Each is compared with an independent implementation
//! by the Python file of its name, which calls it with a stock client.

mod placement;

use std::{path::Path, process::Command};

use crate::support::Server;

fn passes_its_python_tests(name: &str, library: &[u8]) {
    let server = Server::hither(&[]);
    server.client().function_load(library).unwrap();
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/libraries");
    let output = Command::new(hither_launch::learning_python().unwrap())
        .args(["-B", "-m", "pytest", "--quiet"])
        .arg(directory.join(format!("test_{name}.py")))
        .env("HITHER_TEST_URL", server.url())
        .env("OPENBLAS_NUM_THREADS", "1")
        .output()
        .unwrap();
    let said = [output.stdout, output.stderr].concat();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&said)
    );
}

#[test]
fn tao_agrees_with_sqlite() {
    passes_its_python_tests("tao", hither_libraries::TAO);
}

#[test]
fn graph_agrees_with_numpy() {
    passes_its_python_tests("graph", hither_libraries::GRAPH);
}

#[test]
fn inference_agrees_with_scikit_learn() {
    passes_its_python_tests("inference", hither_libraries::INFERENCE);
}

#[test]
fn auth_agrees_with_the_reference_bcrypt() {
    passes_its_python_tests("auth", hither_libraries::AUTH);
}
