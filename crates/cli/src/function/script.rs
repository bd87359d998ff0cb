//! Checks a library written in JavaScript or TypeScript, and strips the types from the latter.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, bail, ensure};
use oxc::{
    allocator::Allocator,
    codegen::{Codegen, CodegenOptions},
    diagnostics::Diagnostics,
    parser::Parser,
    semantic::SemanticBuilder,
    span::SourceType,
    transformer::{TransformOptions, Transformer},
};

/// The parser recurses without a guard. Each level takes at least one byte of source, so a stack in
/// proportion to a bounded source always suffices. Only the part that is used takes memory.
const SOURCE_BYTES: usize = 256 << 10;
const STACK_BYTES_PER_SOURCE_BYTE: usize = 8 << 10;
const BASE_STACK_BYTES: usize = 8 << 20;

/// A library as `FUNCTION LOAD` takes it.
pub struct Script {
    pub library: String,
    pub text: String,
}

pub fn is_typescript(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "ts" || it == "mts")
}

pub fn is_script(path: &Path) -> bool {
    let is_javascript = path.extension().is_some_and(|it| it == "js" || it == "mjs");
    (is_javascript || is_typescript(path)) && !path.is_dir()
}

pub fn build(path: &Path) -> anyhow::Result<Script> {
    let source = read(path)?;
    let library = hither_runtime::script_name(source.as_bytes())?
        .with_context(|| format!("{} must start with `#!js name=LIBRARY`", path.display()))?;
    // As a comment the `#!js` line may follow blank lines, and every line keeps its number.
    let commented = source.replacen("#!", "//", 1);
    let stripped = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(BASE_STACK_BYTES + source.len() * STACK_BYTES_PER_SOURCE_BYTE)
            .spawn_scoped(scope, || strip(path, &commented))
            .context("cannot reserve a stack for the parser")?;
        thread.join().ok().context("the parser failed")?
    })?;
    let text = match stripped {
        Some(code) => format!("#!js name={library}\n{code}"),
        None => source,
    };
    hither_runtime::check_format(text.as_bytes()).context("a server would refuse this library")?;
    Ok(Script { library, text })
}

fn read(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() <= SOURCE_BYTES,
        "{} is larger than {} KiB. Larger JavaScript can be loaded as it is, without building",
        path.display(),
        SOURCE_BYTES >> 10,
    );
    let text = String::from_utf8(bytes);
    let text = text.with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Checks the syntax. Returns new code only for TypeScript, so JavaScript keeps its line numbers.
fn strip(path: &Path, source: &str) -> anyhow::Result<Option<String>> {
    let check = |diagnostics: &Diagnostics| {
        let Some(error) = diagnostics.errors().next() else {
            return Ok(());
        };
        let offset = error.labels.iter().map(|label| label.offset()).max();
        let before = &source[..source.floor_char_boundary(offset.unwrap_or(0) as usize)];
        let line = before.split('\n').count();
        let column = before.chars().rev().take_while(|&it| it != '\n').count() + 1;
        bail!("{}:{line}:{column}: {}", path.display(), error.message)
    };
    let allocator = Allocator::default();
    let language = SourceType::mjs().with_typescript(is_typescript(path));
    let mut parsed = Parser::new(&allocator, source, language).parse();
    check(&parsed.diagnostics)?;
    let analysed = SemanticBuilder::new_compiler()
        .with_enum_eval(true)
        .with_check_syntax_error(true)
        .build(&parsed.program);
    check(&analysed.diagnostics)?;
    if !is_typescript(path) {
        return Ok(None);
    }
    let scoping = analysed.semantic.into_scoping();
    let transformed = Transformer::new(&allocator, path, &TransformOptions::default())
        .build_with_scoping(scoping, &mut parsed.program);
    check(&transformed.diagnostics)?;
    // Indentation would make the output of deeply nested code quadratic in size.
    let options = CodegenOptions {
        indent_width: 0,
        ..Default::default()
    };
    Ok(Some(
        Codegen::new()
            .with_options(options)
            .build(&parsed.program)
            .code,
    ))
}
