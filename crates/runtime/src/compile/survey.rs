//! Checks a module against WebAssembly's rules, the ABI and the limits, and notes what the
//! rewriting needs to know. Every refusal names its cause in the module's own terms.

use std::collections::HashMap;

use hither_limits::{
    KIB, MIB,
    functions::{GUEST_MEMORY_BYTES, MODULE_ITEMS, PASSIVE_SEGMENT_BYTES, TABLE_ELEMENTS},
};
use wasmparser::{
    DataKind, Export, ExternalKind, FuncType, Import, Parser, Payload, TypeRef, ValType, Validator,
};

use crate::{LoadError, Manifest, abi, config};

pub struct Survey {
    pub manifest: Manifest,
    pub layout: Layout,
}

#[derive(Default)]
pub struct Layout {
    pub types: Vec<FuncType>,
    /// The type of each function, imports first.
    pub functions: Vec<u32>,
    pub imports: u32,
    pub start: Option<u32>,
    /// The exported functions that a call can start at, in the order of the exports.
    pub entries: Vec<u32>,
}

impl Layout {
    pub fn type_of(&self, function: u32) -> &FuncType {
        &self.types[self.functions[function as usize] as usize]
    }

    pub fn is_entry(&self, export: &Export<'_>) -> bool {
        export.kind == ExternalKind::Func
            && export.name.starts_with(abi::ENTRY_PREFIX)
            && export.index >= self.imports
            && *self.type_of(export.index) == FuncType::new([ValType::I32; 2], [])
    }
}

#[derive(Default)]
struct Surveyor<'a> {
    layout: Layout,
    exports: HashMap<&'a str, u32>,
    metadata: Vec<u8>,
    has_memory: bool,
}

pub fn survey(source: &[u8]) -> Result<Survey, LoadError> {
    if Parser::is_component(source) {
        return Err("This is a WebAssembly component, and a library is a core module".into());
    }
    Validator::new_with_features(config::FEATURES).validate_all(source)?;
    let mut surveyor = Surveyor::default();
    let payloads = || Parser::new(0).parse_all(source);
    // The manifest comes first, since a module for another ABI has imports that are unknown here.
    for payload in payloads() {
        if let Payload::CustomSection(section) = payload?
            && section.name() == abi::NAMESPACE
        {
            surveyor.metadata.extend([section.data(), b"\n"].concat());
        }
    }
    if surveyor.metadata.is_empty() {
        return Err(
            "Missing library metadata: the module has no custom section named 'hither'. \
                    In Rust, mark each function with #[hither::function], and in C with HITHER_FUNCTION"
                .into(),
        );
    }
    let manifest = Manifest::parse(&String::from_utf8_lossy(&surveyor.metadata))?;
    payloads().try_for_each(|payload| surveyor.visit(payload?))?;
    surveyor.check_exports(&manifest)?;
    if !surveyor.has_memory {
        return Err("The module defines no memory".into());
    }
    let layout = surveyor.layout;
    Ok(Survey { manifest, layout })
}

impl<'a> Surveyor<'a> {
    fn visit(&mut self, payload: Payload<'a>) -> Result<(), LoadError> {
        match payload {
            Payload::TypeSection(types) => {
                self.layout.types = types
                    .into_iter_err_on_gc_types()
                    .collect::<Result<_, _>>()?;
            }
            Payload::ImportSection(imports) => {
                imports
                    .into_imports()
                    .try_for_each(|import| self.import(import?))?;
                at_most(self.layout.imports.into(), MODULE_ITEMS, "imports")?;
            }
            Payload::FunctionSection(functions) => {
                for function in functions {
                    self.layout.functions.push(function?);
                }
            }
            Payload::TableSection(tables) => {
                at_most(tables.count().into(), 1, "table")?;
                for table in tables {
                    at_most(table?.ty.initial, TABLE_ELEMENTS, "table elements")?;
                }
            }
            Payload::MemorySection(memories) => {
                for memory in memories {
                    let mebibytes = (memory?.initial * 64 * KIB as u64).div_ceil(MIB as u64);
                    at_most(mebibytes, GUEST_MEMORY_BYTES / MIB, "MiB of memory")?;
                    self.has_memory = true;
                }
            }
            Payload::GlobalSection(globals) => {
                at_most(globals.count().into(), MODULE_ITEMS, "globals")?
            }
            Payload::ExportSection(exports) => {
                at_most(exports.count().into(), MODULE_ITEMS, "exports")?;
                for export in exports {
                    let export = export?;
                    if export.name.starts_with(abi::RESERVED_PREFIX) {
                        return Err(format!("The export name '{}' is reserved", export.name).into());
                    }
                    if self.layout.is_entry(&export) {
                        self.layout.entries.push(export.index);
                    }
                    if export.kind == ExternalKind::Func {
                        self.exports.insert(export.name, export.index);
                    }
                }
            }
            Payload::StartSection { func, .. } => self.layout.start = Some(func),
            Payload::ElementSection(segments) => {
                let mut total = 0;
                for segment in segments {
                    total += 1.max(match segment?.items {
                        wasmparser::ElementItems::Functions(items) => items.count(),
                        wasmparser::ElementItems::Expressions(_, items) => items.count(),
                    }) as u64;
                }
                at_most(total, TABLE_ELEMENTS, "table elements")?;
            }
            Payload::DataSection(segments) => {
                at_most(segments.count().into(), MODULE_ITEMS, "data segments")?;
                for segment in segments {
                    let segment = segment?;
                    if let DataKind::Passive = segment.kind {
                        let what = "bytes in a passive data segment";
                        at_most(segment.data.len() as u64, PASSIVE_SEGMENT_BYTES, what)?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn import(&mut self, import: Import<'_>) -> Result<(), LoadError> {
        let name = format!("{}.{}", import.module, import.name);
        let known = abi::IMPORTS
            .iter()
            .find(|known| (abi::NAMESPACE, known.0) == (import.module, import.name));
        let (Some((_, parameters, results)), TypeRef::Func(index)) = (known, import.ty) else {
            let hint = match import.module.starts_with("wasi") {
                true => ". A function has no WASI: build it for wasm32-unknown-unknown",
                false => "",
            };
            return Err(
                format!("The module imports '{name}', which the host does not have{hint}").into(),
            );
        };
        self.layout.functions.push(index);
        self.layout.imports += 1;
        let what = format!("import '{name}'");
        check_signature(
            &what,
            &self.layout.types[index as usize],
            parameters,
            results,
        )
    }

    fn check_exports(&self, manifest: &Manifest) -> Result<(), LoadError> {
        for function in &manifest.functions {
            let name = format!("{}{}", abi::ENTRY_PREFIX, function.name);
            let export = self.exports.get(name.as_str());
            let Some(&index) = export.filter(|&&index| index >= self.layout.imports) else {
                return Err(
                    format!("The module exports no function of its own named '{name}'").into(),
                );
            };
            let what = format!("export '{name}'");
            check_signature(&what, self.layout.type_of(index), &[ValType::I32; 2], &[])?;
        }
        self.exports.get(abi::INITIALIZE).map_or(Ok(()), |&index| {
            let what = format!("export '{}'", abi::INITIALIZE);
            check_signature(&what, self.layout.type_of(index), &[], &[])
        })
    }
}

fn at_most(count: u64, limit: usize, what: &str) -> Result<(), LoadError> {
    match count <= limit as u64 {
        true => Ok(()),
        false => Err(format!("The module has more than {limit} {what}").into()),
    }
}

fn check_signature(
    what: &str,
    found: &FuncType,
    parameters: &[ValType],
    results: &[ValType],
) -> Result<(), LoadError> {
    let expected = FuncType::new(parameters.iter().copied(), results.iter().copied());
    match *found == expected {
        true => Ok(()),
        false => {
            Err(format!("The {what} has the signature {found}, and should have {expected}").into())
        }
    }
}
