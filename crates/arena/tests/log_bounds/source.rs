//! The functions of some Rust source, apart from its tests.

use std::{fs, path::Path};

use quote::ToTokens;
use syn::{Block, FnArg, Signature, visit::Visit};

pub struct Function {
    /// The type of its `impl`, if any.
    pub owner: String,
    pub name: String,
    /// The parameter through which it is given a step.
    pub step: Option<String>,
    pub body: Block,
}

impl Function {
    pub fn title(&self) -> String {
        format!("{}::{}", self.owner, self.name)
            .trim_start_matches(':')
            .to_owned()
    }
}

#[derive(Default)]
pub struct Source {
    pub functions: Vec<Function>,
    owner: String,
}

/// The identifiers in a piece of syntax, in order.
pub fn words(syntax: &impl ToTokens) -> Vec<String> {
    let text = syntax.to_token_stream().to_string();
    let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
    words.filter(|it| !it.is_empty()).map(Into::into).collect()
}

impl Source {
    pub fn add_text(&mut self, text: &str) {
        self.visit_file(&syn::parse_file(text).unwrap());
    }

    pub fn add_directory(&mut self, directory: &Path) {
        for entry in fs::read_dir(directory).unwrap() {
            let path = entry.unwrap().path();
            if path.file_stem().is_some_and(|it| it == "tests") {
                continue;
            }
            if path.is_dir() {
                self.add_directory(&path);
            } else if path.extension().is_some_and(|it| it == "rs") {
                self.add_text(&fs::read_to_string(path).unwrap());
            }
        }
    }

    fn add(&mut self, owner: String, signature: &Signature, body: &Block) {
        let step = signature.inputs.iter().find_map(|input| match input {
            FnArg::Typed(it) if words(&it.ty).contains(&"Step".into()) => words(&it.pat).pop(),
            FnArg::Receiver(_) if owner == "Step" => Some("self".into()),
            _ => None,
        });
        self.functions.push(Function {
            owner,
            name: signature.ident.to_string(),
            step,
            body: body.clone(),
        });
    }
}

impl Visit<'_> for Source {
    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        self.owner = words(&item.self_ty).swap_remove(0);
        syn::visit::visit_item_impl(self, item);
    }

    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.add(self.owner.clone(), &item.sig, &item.block);
        syn::visit::visit_impl_item_fn(self, item);
    }

    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        self.add(String::new(), &item.sig, &item.block);
        syn::visit::visit_item_fn(self, item);
    }
}
