//! The manual's example is the one that is compiled.

#[test]
fn the_manual_shows_the_real_example() {
    let example = include_str!("../../crates/local/examples/attach.rs");
    let (_comment, code) = example.split_once("\n\n").unwrap();
    assert!(include_str!("../../docs/local.md").contains(code));
}
