//! Checks a library written in JavaScript or TypeScript, and strips the types from the latter.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use hither_limits::{KIB, MIB, functions::MODULE_BYTES};
use oxc::{
    allocator::Allocator,
    ast::ast::{Program, Statement},
    codegen::{Codegen, CodegenOptions, CommentOptions},
    diagnostics::Diagnostics,
    parser::Parser,
    semantic::SemanticBuilder,
    span::{GetSpan, SourceType},
    transformer::{TransformOptions, Transformer},
};

use super::Library;

/// The parser recurses without a guard. Each level takes at least one byte of source, so a stack in
/// proportion to a bounded source always suffices. Only the part that is used takes memory.
const PARSED_BYTES: usize = 256 * KIB;
const STACK_BYTES_PER_SOURCE_BYTE: usize = 8 * KIB;
const BASE_STACK_BYTES: usize = 8 * MIB;

/// Starts the last line of stripped TypeScript. The engine follows the map when it reports an error.
pub const SOURCE_MAP_COMMENT: &str = "//# sourceMappingURL=";

pub fn build(path: &Path, is_typescript: bool) -> Result<Library> {
    let source = read(path)?;
    let name = hither_runtime::script_name(source.as_bytes())?
        .with_context(|| format!("{} must start with `#!js name=LIBRARY`", path.display()))?;
    let stripped = match source.len() <= PARSED_BYTES {
        true => on_large_stack(source.len(), || strip(path, &source, is_typescript))?,
        false => {
            let (shown, limit) = (path.display(), PARSED_BYTES / KIB);
            ensure!(
                !is_typescript,
                "{shown} is larger than {limit} KiB: strip it with a bundler"
            );
            // The server checks the syntax in any case.
            None
        }
    };
    let file = stripped.is_none().then(|| path.to_owned());
    let payload = stripped.unwrap_or(source).into_bytes();
    hither_runtime::check_format(&payload).context("a server would refuse this library")?;
    Ok(Library {
        name,
        payload,
        file,
    })
}

fn read(path: &Path) -> Result<String> {
    let (mut bytes, shown) = (Vec::new(), path.display());
    File::open(path)
        .and_then(|file| file.take(MODULE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {shown}"))?;
    ensure!(
        bytes.len() <= MODULE_BYTES,
        "{shown} is larger than {} MiB",
        MODULE_BYTES / MIB
    );
    crate::function::text::decode(bytes, path)
}

fn on_large_stack<T: Send>(
    source_bytes: usize,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(BASE_STACK_BYTES + source_bytes * STACK_BYTES_PER_SOURCE_BYTE)
            .spawn_scoped(scope, work)
            .context("cannot reserve a stack for the parser")?;
        thread.join().ok().context("the parser failed")?
    })
}

/// Checks the syntax. Returns new code only for TypeScript.
fn strip(path: &Path, source: &str, is_typescript: bool) -> Result<Option<String>> {
    let refusal = |offset: usize, message: &str| {
        let before = source[..source.floor_char_boundary(offset)].replace("\r\n", "\n");
        let mut lines = before.split(['\r', '\n']);
        let (line, column) = (
            lines.clone().count(),
            lines.next_back().map_or(0, |it| it.chars().count()) + 1,
        );
        anyhow!("{}:{line}:{column}: {message}", path.display())
    };
    let check = |diagnostics: &Diagnostics| {
        diagnostics.errors().next().map_or(Ok(()), |error| {
            let offset = error.labels.iter().map(|label| label.offset()).max();
            Err(refusal(offset.unwrap_or(0) as usize, &error.message))
        })
    };
    // As a comment the `#!js` line may follow blank lines, and every line keeps its number.
    let commented = source.replacen("#!", "//", 1);
    let allocator = Allocator::default();
    let language = SourceType::mjs().with_typescript(is_typescript);
    let mut parsed = Parser::new(&allocator, &commented, language).parse();
    check(&parsed.diagnostics)?;
    let analysed = SemanticBuilder::new_compiler()
        .with_enum_eval(true)
        .with_check_syntax_error(true)
        .build(&parsed.program);
    check(&analysed.diagnostics)?;
    if is_typescript {
        let scoping = analysed.semantic.into_scoping();
        let transformed = Transformer::new(&allocator, path, &TransformOptions::default())
            .build_with_scoping(scoping, &mut parsed.program);
        check(&transformed.diagnostics)?;
    }
    if let Some(import) = parsed.program.body.iter().find(|it| needs_another_file(it)) {
        let advice =
            "a library is one file, and can import only types. Join its files with a bundler";
        return Err(refusal(import.span().start as usize, advice));
    }
    let header = source
        .trim_ascii_start()
        .split(['\r', '\n'])
        .next()
        .unwrap_or_default();
    is_typescript
        .then(|| print(&parsed.program, header, path))
        .transpose()
}

fn needs_another_file(statement: &Statement<'_>) -> bool {
    matches!(
        statement,
        Statement::ImportDeclaration(_)
            | Statement::ExportAllDeclaration(_)
            | Statement::ExportFromDeclaration(_)
    )
}

fn print(program: &Program<'_>, header: &str, path: &Path) -> Result<String> {
    let options = CodegenOptions {
        // Indentation would make the output of deeply nested code quadratic in size.
        indent_width: 0,
        comments: CommentOptions::disabled(),
        // Callers see this name in errors, and need not see the author's directories.
        source_map_path: path.file_name().map(Into::into),
        ..Default::default()
    };
    let printed = Codegen::new().with_options(options).build(program);
    let map = printed.map.context("no source map was made")?.to_json();
    // Every instance holds the map, so it does without a copy of the source.
    let map = serde_json::json!({
        "version": 3,
        "sources": map.sources,
        "names": map.names,
        // The header takes one line.
        "mappings": format!(";{}", map.mappings),
    });
    let map = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, map.to_string());
    Ok(format!(
        "{header}\n{}{SOURCE_MAP_COMMENT}data:application/json;base64,{map}\n",
        printed.code
    ))
}
