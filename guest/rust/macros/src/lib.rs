//! The `#[hither::function]` attribute. Use it through the `hither-guest` crate.
//!
//! It needs only the function's name, since traits take care of the signature. So it does without
//! a Rust parser, and a new library builds in seconds.

#![forbid(unsafe_code)]

use proc_macro::{TokenStream, TokenTree};

/// Makes a function callable with `FCALL` under its own name.
///
/// `#[hither::function(read_only)]` promises that it never writes, which makes it cheaper to call
/// and lets `FCALL_RO` call it. The library takes the name of the crate.
#[proc_macro_attribute]
pub fn function(options: TokenStream, mut item: TokenStream) -> TokenStream {
    let code = match entry_point(&options, &item) {
        Ok(code) => code,
        Err(message) => format!("::core::compile_error!({message:?});"),
    };
    item.extend(code.parse::<TokenStream>());
    item
}

fn entry_point(options: &TokenStream, item: &TokenStream) -> Result<String, &'static str> {
    let flags = match options.to_string().as_str() {
        "" => "",
        "read_only" => " no-writes",
        _ => return Err("the only option of `hither::function` is `read_only`"),
    };
    let identifier = identifier(item).ok_or("`hither::function` belongs on a function")?;
    let name = identifier.trim_start_matches("r#");
    let library = std::env::var("CARGO_CRATE_NAME")
        .map_err(|_| "the library is named after its crate, so build it with Cargo")?;
    let manifest = format!("abi 1\nlibrary {library}\nfunction {name}{flags}\n");
    let length = manifest.len();
    Ok(format!(
        r#"#[cfg(target_family = "wasm")]
        const _: () = {{
            #[unsafe(link_section = "hither")]
            static __HITHER_MANIFEST: [u8; {length}] = *b{manifest:?};

            #[unsafe(export_name = "fn_{name}")]
            extern "C" fn __hither_entry(keys: u32, arguments: u32) {{
                ::hither::enter({identifier}, keys, arguments)
            }}
        }};"#
    ))
}

/// The word after `fn`. Attributes and bodies are nested groups, so the first `fn` is the item's.
fn identifier(item: &TokenStream) -> Option<String> {
    let mut words = item.clone().into_iter().filter_map(|token| match token {
        TokenTree::Ident(word) => Some(word.to_string()),
        _ => None,
    });
    words.find(|word| word == "fn")?;
    words.next()
}
