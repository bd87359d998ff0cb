//! Keeps the library loaded after its class loader is gone: signal handlers and the destructors of
//! threads point into it.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
