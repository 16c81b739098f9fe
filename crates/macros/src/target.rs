//! Reads the impl block, and takes the `#[submit]` marks off it.

use proc_macro2::TokenStream;
use quote::format_ident;
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::VisitMut;
use syn::{Attribute, Error, Generics, Ident, ImplItem, ItemImpl, Result, Type};

use crate::method::Method;
use crate::options::{BlockOptions, Mode};
use crate::syntax::{ReplaceSelf, type_name};

pub(crate) struct Target {
    /// The name of the type that is written beside the block.
    pub(crate) generated: Ident,
    pub(crate) name: Ident,
    pub(crate) ty: Type,
    pub(crate) generics: Generics,
    pub(crate) methods: Vec<Method>,
}

fn take_marks(attributes: &mut Vec<Attribute>) -> Vec<Attribute> {
    attributes
        .extract_if(.., |attribute| attribute.path().is_ident("submit"))
        .collect()
}

impl Target {
    pub(crate) fn parse(mode: Mode, options: TokenStream, block: &mut ItemImpl) -> Result<Self> {
        let marked: Vec<_> = (block.items.iter_mut().enumerate())
            .filter_map(|(position, item)| match item {
                ImplItem::Fn(function) => {
                    Some((position, take_marks(&mut function.attrs), function.clone()))
                }
                _ => None,
            })
            .filter(|(_, marks, _)| !marks.is_empty())
            .collect();
        let options =
            (|input: ParseStream<'_>| BlockOptions::parse(input, mode)).parse2(options)?;
        if let Some((path, _)) = &block.trait_ {
            let message = format!(
                "submitted methods return handles, so they cannot implement this trait: put #[{}] on an \
                 inherent impl block, and call the trait's method from a #[submit] method",
                mode.attribute()
            );
            return Err(Error::new_spanned(path, message));
        }
        if let Some(lifetime) = block.generics.lifetimes().next() {
            let message = "a task can outlive any borrow: make the type own its data, or share it in an `Arc`";
            return Err(Error::new_spanned(lifetime, message));
        }
        let name = type_name(&block.self_ty).ok_or_else(|| {
            Error::new_spanned(&block.self_ty, "name a struct or an enum: `impl Worker`")
        })?;
        if marked.is_empty() {
            return Err(Error::new_spanned(
                &block.self_ty,
                "mark at least one method with #[submit]",
            ));
        }
        let methods = marked.into_iter().map(|(position, marks, function)| {
            Method::parse(
                mode,
                position,
                &marks,
                function,
                &block.self_ty,
                options.executor.as_ref(),
            )
        });
        let mut generics = block.generics.clone();
        ReplaceSelf(&block.self_ty).visit_generics_mut(&mut generics);
        Ok(Self {
            methods: methods.collect::<Result<_>>()?,
            generated: options
                .name
                .unwrap_or_else(|| format_ident!("{name}{}", mode.suffix(), span = name.span())),
            name: name.clone(),
            ty: (*block.self_ty).clone(),
            generics,
        })
    }
}
