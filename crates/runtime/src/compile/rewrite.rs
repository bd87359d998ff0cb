//! Rewrites a valid module so that it can never run long without a chance to yield.
//!
//! - Each call of an import, and each `memory.grow`, may be followed by `settle`: see `host`.
//! - A fill or a copy that may be long becomes a loop.
//! - Wasmtime looks at the fuel only where a function or a loop starts, so an empty loop is put
//!   into long straight code, and into the code that a deep recursion unwinds through.
//! - Each entry is exported inside a loop, so that calls in a row enter the sandbox only once.
//! - The start function becomes an export, so that making an instance runs nothing of the guest's.
//!
//! Isolation does not rest on any of this: Wasmtime validates the result like any other module.

use wasm_encoder::{
    BlockType, CodeSection, EntityType, ExportKind, ExportSection, Function, FunctionSection,
    ImportSection, Module, SectionId, TypeSection, ValType,
    reencode::{Error, Reencode, utils},
};
use wasmparser::{Operator, Parser};

use super::{
    bulk,
    leash::Leash,
    survey::{Layout, Survey},
};
use crate::{LoadError, abi, host::PIECE_BYTES};

const ADDED_IMPORTS: u32 = 2;

type Result<T = ()> = std::result::Result<T, Error<LoadError>>;

pub fn rewrite(source: &[u8], survey: &Survey) -> std::result::Result<Vec<u8>, LoadError> {
    let mut module = Module::new();
    let rewritten = Rewriter(&survey.layout).parse_core_module(&mut module, Parser::new(0), source);
    match rewritten {
        Ok(()) => Ok(module.finish()),
        Err(Error::UserError(error)) => Err(error),
        Err(other) => Err(format!("Invalid WebAssembly module: {other}").into()),
    }
}

/// Functions become: the imports, `settle`, `next`, the module's own, fill, copy, one that does nothing,
/// a wrapper for each import, which has its original type and stands for it in tables, and a loop
/// for each entry. Their types follow the module's own, with the new type of each import last.
struct Rewriter<'a>(&'a Layout);

impl Rewriter<'_> {
    fn settle_type(&self) -> u32 {
        self.0.types.len() as u32
    }

    fn bulk_type(&self) -> u32 {
        self.settle_type() + 1
    }

    fn next_type(&self) -> u32 {
        self.bulk_type() + 1
    }

    fn nothing_type(&self) -> u32 {
        self.next_type() + 1
    }

    fn settle(&self) -> u32 {
        self.0.imports
    }

    fn next(&self) -> u32 {
        self.settle() + 1
    }

    fn fill(&self) -> u32 {
        self.0.functions.len() as u32 + ADDED_IMPORTS
    }

    fn copy(&self) -> u32 {
        self.fill() + 1
    }

    fn nothing(&self) -> u32 {
        self.copy() + 1
    }

    fn first_loop(&self) -> u32 {
        self.nothing() + 1 + self.0.imports
    }

    fn add_imports(&self, imports: &mut ImportSection) {
        for (name, signature) in [
            (abi::SETTLE, self.settle_type()),
            (abi::NEXT, self.next_type()),
        ] {
            imports.import(abi::NAMESPACE, name, EntityType::Function(signature));
        }
    }

    /// Calls `entry` with the loop's own parameters, and then with those from `next` until it has none.
    fn entry_loop(&self, entry: u32) -> Function {
        let (keys, arguments, counts) = (0, 1, 2);
        let mut function = Function::new([(1, ValType::I64)]);
        let mut code = function.instructions();
        code.loop_(BlockType::Empty);
        code.local_get(keys)
            .local_get(arguments)
            .call(entry + ADDED_IMPORTS);
        code.call(self.next())
            .local_tee(counts)
            .i32_wrap_i64()
            .local_set(arguments);
        code.local_get(counts)
            .i64_const(32)
            .i64_shr_u()
            .i32_wrap_i64()
            .local_set(keys);
        code.local_get(counts)
            .i64_const(0)
            .i64_ge_s()
            .br_if(0)
            .end()
            .end();
        function
    }

    /// Calls an import, settles if it asks for that, and narrows the result to the original type.
    fn call_import(&self, function: &mut Function, import: u32) {
        let mut code = function.instructions();
        code.call(import)
            .if_(BlockType::FunctionType(self.settle_type()));
        code.call(self.settle()).end();
        match self.0.type_of(import).results() {
            [] => code.drop(),
            [wasmparser::ValType::I32] => code.i32_wrap_i64(),
            _ => &mut code,
        };
    }

    /// `is_short` says that the operand on top of the stack is a small constant.
    fn emit(&mut self, function: &mut Function, operator: Operator<'_>, is_short: bool) -> Result {
        match operator {
            Operator::Call { function_index } if function_index < self.0.imports => {
                self.call_import(function, function_index);
            }
            Operator::MemoryFill { .. } if !is_short => {
                _ = function.instructions().call(self.fill())
            }
            Operator::MemoryCopy { .. } if !is_short => {
                _ = function.instructions().call(self.copy())
            }
            Operator::MemoryGrow { mem } => {
                function
                    .instructions()
                    .memory_grow(mem)
                    .i64_const(0)
                    .call(self.settle())
                    .drop();
            }
            Operator::TableGrow { .. }
            | Operator::TableFill { .. }
            | Operator::TableCopy { .. }
            | Operator::TableInit { .. } => {
                return Err(Error::UserError(
                    "The module uses table.grow, table.fill, table.copy or table.init, which are \
                     not allowed because they cannot be interrupted"
                        .into(),
                ));
            }
            other => _ = function.instruction(&self.instruction(other)?),
        }
        Ok(())
    }
}

impl Reencode for Rewriter<'_> {
    type Error = LoadError;

    fn function_index(&mut self, function: u32) -> Result<u32> {
        Ok(match function < self.0.imports {
            true => self.nothing() + 1 + function,
            false => function + ADDED_IMPORTS,
        })
    }

    fn parse_type_section(
        &mut self,
        types: &mut TypeSection,
        section: wasmparser::TypeSectionReader<'_>,
    ) -> Result {
        utils::parse_type_section(self, types, section)?;
        types.ty().function([ValType::I64], [ValType::I64]);
        types.ty().function([ValType::I32; 3], []);
        types.ty().function([], [ValType::I64]);
        types.ty().function([], []);
        for import in 0..self.0.imports {
            let parameters = self.val_types(self.0.type_of(import).params().to_vec())?;
            types
                .ty()
                .function(parameters, [ValType::I64, ValType::I32]);
        }
        Ok(())
    }

    fn parse_import_section(
        &mut self,
        imports: &mut ImportSection,
        section: wasmparser::ImportSectionReader<'_>,
    ) -> Result {
        for (import, new_type) in section.into_imports().zip(self.nothing_type() + 1..) {
            imports.import(abi::NAMESPACE, import?.name, EntityType::Function(new_type));
        }
        self.add_imports(imports);
        Ok(())
    }

    fn intersperse_section_hook(
        &mut self,
        module: &mut Module,
        after: Option<SectionId>,
        before: Option<SectionId>,
    ) -> Result {
        if (after, before) == (Some(SectionId::Type), Some(SectionId::Function)) {
            let mut imports = ImportSection::new();
            self.add_imports(&mut imports);
            module.section(&imports);
        }
        Ok(())
    }

    fn parse_function_section(
        &mut self,
        functions: &mut FunctionSection,
        section: wasmparser::FunctionSectionReader<'_>,
    ) -> Result {
        utils::parse_function_section(self, functions, section)?;
        functions
            .function(self.bulk_type())
            .function(self.bulk_type());
        functions.function(self.nothing_type());
        for &original_type in &self.0.functions[..self.0.imports as usize] {
            functions.function(original_type);
        }
        for &entry in &self.0.entries {
            functions.function(self.0.functions[entry as usize]);
        }
        Ok(())
    }

    fn parse_export_section(
        &mut self,
        exports: &mut ExportSection,
        section: wasmparser::ExportSectionReader<'_>,
    ) -> Result {
        let mut next_loop = self.first_loop();
        for export in section {
            let export = export?;
            if self.0.is_entry(&export) {
                exports.export(export.name, ExportKind::Func, next_loop);
                next_loop += 1;
                // An export may be all that allows `ref.func` of the entry.
                let name = format!("{}{next_loop}", abi::RESERVED_PREFIX);
                exports.export(&name, ExportKind::Func, self.function_index(export.index)?);
            } else {
                self.parse_export(exports, export)?;
            }
        }
        exports.export(abi::MEMORY, ExportKind::Memory, 0);
        if let Some(start) = self.0.start {
            exports.export(abi::START, ExportKind::Func, self.function_index(start)?);
        }
        Ok(())
    }

    /// The encoder cannot leave the section out, so it gets a function that does nothing.
    fn start_section(&mut self, _start: u32) -> Result<u32> {
        Ok(self.nothing())
    }

    fn parse_code_section(
        &mut self,
        code: &mut CodeSection,
        section: wasmparser::CodeSectionReader<'_>,
    ) -> Result {
        utils::parse_code_section(self, code, section)?;
        let mut nothing = Function::new([]);
        nothing.instructions().end();
        code.function(&bulk::fill())
            .function(&bulk::copy())
            .function(&nothing);
        for import in 0..self.0.imports {
            let mut wrapper = Function::new([]);
            for parameter in 0..self.0.type_of(import).params().len() {
                wrapper.instructions().local_get(parameter as u32);
            }
            self.call_import(&mut wrapper, import);
            wrapper.instructions().end();
            code.function(&wrapper);
        }
        for &entry in &self.0.entries {
            code.function(&self.entry_loop(entry));
        }
        Ok(())
    }

    fn parse_function_body(
        &mut self,
        code: &mut CodeSection,
        body: wasmparser::FunctionBody<'_>,
    ) -> Result {
        let mut function = self.new_function_with_parsed_locals(&body)?;
        let mut leash = Leash::default();
        let mut is_short = false;
        for operator in body.get_operators_reader()? {
            let operator = operator?;
            if leash.is_out_before(&operator, self.0.imports) {
                function.instructions().loop_(BlockType::Empty).end();
            }
            let is_small =
                matches!(operator, Operator::I32Const { value } if value as usize <= PIECE_BYTES);
            self.emit(
                &mut function,
                operator,
                std::mem::replace(&mut is_short, is_small),
            )?;
        }
        code.function(&function);
        Ok(())
    }

    /// Names and debugging information would be wrong after the rewriting, and nothing reads them.
    fn parse_custom_section(
        &mut self,
        _: &mut Module,
        _: wasmparser::CustomSectionReader<'_>,
    ) -> Result {
        Ok(())
    }
}
