# shellcheck shell=bash
# Where the tools that scripts/setup installs are. The Rust crates look in the same places.

cache="${XDG_CACHE_HOME:-$HOME/.cache}/hither"
wasm_target=wasm32-unknown-unknown
# These toolchains are installed only where the system lacks them.
PATH="$PATH:$cache/node/bin:$cache/go/bin:$cache/java/bin:$cache/cmake/bin"

has_wasm_target() {
  [[ -d "$("$1" --print target-libdir --target "$wasm_target" 2>/dev/null)" ]]
}

# Runs a command with a Rust that can build for WebAssembly first on the PATH.
with_wasm_rust() {
  if has_wasm_target rustc; then
    "$@"
  else
    PATH="$cache/wasm-rust/bin:$PATH" "$@"
  fi
}
