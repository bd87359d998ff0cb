//! Gives the engine a larger stack than a library in Rust gets.

fn main() {
    // `SCRIPT_STACK_BYTES` in `src/quickjs.rs` must stay below this.
    println!("cargo::rustc-link-arg=-zstack-size=262144");
}
