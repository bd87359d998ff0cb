//! Loads the instance's library, and runs its functions.

use std::cell::{Cell, OnceCell};

use hither::abi;

use crate::{
    api, errors, quickjs, reply, source_map,
    value::{Result, Thrown, Value},
};

const PRELUDE: &str = concat!(include_str!("prelude.js"), "\0");

/// What the instance is doing.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// QuickJS is setting itself up.
    Starting,
    /// The top level is running, with no call and so with no data, clock or seed.
    Loading,
    Calling {
        is_binary: bool,
    },
}

struct Function {
    name: String,
    body: Value,
    is_read_only: bool,
    is_binary: bool,
}

struct Library {
    /// In the order of the manifest.
    functions: Vec<Function>,
    /// The prelude's `flatten`.
    flatten: Value,
}

thread_local! {
    pub static PHASE: Cell<Phase> = const { Cell::new(Phase::Starting) };
    static LIBRARY: OnceCell<Library> = const { OnceCell::new() };
}

/// Runs the source, which ends with an added zero byte. Returns the manifest's `function` lines.
pub fn load(mut source: Vec<u8>) -> std::result::Result<String, String> {
    // JavaScript treats a lone CR as LF everywhere, but QuickJS does not count it as a line.
    for index in 1..source.len() {
        if source[index - 1] == b'\r' && source[index] != b'\n' {
            source[index - 1] = b'\n';
        }
    }
    if let Err(error) = str::from_utf8(&source) {
        let line = source[..error.valid_up_to()]
            .split(|&it| it == b'\n')
            .count();
        return Err(format!("The library's source is not UTF-8 (line {line})"));
    }
    // As a comment the `#!js` line may follow blank lines, and every line keeps its number.
    if let Some(header) = source.windows(2).position(|it| it == b"#!") {
        source[header..header + 2].copy_from_slice(b"//");
    }
    source_map::find(&source[..source.len() - 1]);
    PHASE.set(Phase::Loading);
    let library = evaluate(&source).map_err(|thrown| errors::describe(&thrown))?;
    if library.functions.is_empty() {
        return Err("No functions registered: write `export function name(keys, args)`".into());
    }
    let lines = library.functions.iter().map(|function| {
        let flags = if function.is_read_only {
            "no-writes"
        } else {
            ""
        };
        format!("function {} {flags}\n", function.name)
    });
    let manifest = lines.collect();
    LIBRARY.with(|cell| _ = cell.set(library));
    Ok(manifest)
}

fn evaluate(source: &[u8]) -> Result<Library> {
    let prelude = quickjs::run_script(PRELUDE.as_bytes(), c"prelude")?;
    let flatten = prelude.call(&[api::database()?, api::internals()?])?;
    let exports = flatten.call(&[quickjs::run_module(source, errors::FILE)?])?;
    let mut functions = Vec::new();
    for index in (0..exports.length()?).step_by(2) {
        let (name, body) = (exports.at(index)?.to_text()?, exports.at(index + 1)?);
        if body.is_function() {
            check_name(&name)?;
            functions.push(Function {
                is_read_only: body.get(c"readOnly")?.is_truthy(),
                is_binary: body.get(c"binary")?.is_truthy(),
                name,
                body,
            });
        }
    }
    functions.sort_by_cached_key(|function| function.name.to_ascii_lowercase());
    Ok(Library { functions, flatten })
}

/// An export's name may be any text, which must not become lines of the manifest.
fn check_name(name: &str) -> Result<()> {
    if name == "default" {
        return Err(Thrown::error(
            "A function needs a name, so it cannot be the default export",
        ));
    }
    if name.is_empty()
        || !name
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'_')
    {
        let rule = "Function names can only contain letters, numbers, or underscores(_)";
        return Err(Thrown::error(&format!("{rule}: '{name}'")));
    }
    Ok(())
}

#[inline(never)]
pub fn call(position: usize, keys: u32, arguments: u32) {
    let outcome = LIBRARY.with(|library| {
        let library = library.get().expect("the host has started the library");
        let function = &library.functions[position];
        let is_binary = function.is_binary;
        PHASE.set(Phase::Calling { is_binary });
        let keys_and_arguments = [
            Value::array((0..keys).map(|handle| input(handle, is_binary)))?,
            Value::array((keys..keys + arguments).map(|handle| input(handle, is_binary)))?,
        ];
        let result = quickjs::settle(function.body.call(&keys_and_arguments)?)?;
        reply::send(&result, &library.flatten)?;
        quickjs::finish()
    });
    if let Err(thrown) = outcome {
        let text = errors::describe(&thrown);
        abi::fail(text.as_ptr(), text.len());
        // What the call left queued must not run in the next one. The first error is the one to tell.
        let _ = quickjs::finish();
    }
}

fn input(handle: u32, is_binary: bool) -> Result<Value> {
    match is_binary {
        true => api::read_bytes(handle),
        false => api::read_text(
            handle,
            "a key or an argument is not UTF-8: set the function's `binary` to true",
        ),
    }
}
