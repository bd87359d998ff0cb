//! Names the library as it is installed, and keeps it loaded: signal handlers and the destructors
//! of threads point into it.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libhither.so.0");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
