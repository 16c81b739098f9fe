//! The bounds that let a generic method's arguments and result cross to another thread.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{Generics, Type, TypeImplTrait, TypeParamBound, parse_quote};

use crate::method::Method;
use crate::syntax::contains_ident;
use crate::target::Target;

/// The generics and the parameter types of the method that submits.
pub(crate) fn sendable(method: &Method, owner: &Target) -> (Generics, Vec<Type>) {
    let own = &method.signature.generics;
    let is_parameter = |word: &Ident| {
        owner
            .generics
            .type_params()
            .chain(own.type_params())
            .any(|param| param.ident == *word)
    };
    // Only types that mention a type parameter get a bound. `dyn` types are left out, because a
    // bound on their hidden lifetime stops rustc from proving a future `Send`. An `impl` type
    // cannot be named in a `where` clause, so `BoundImplTrait` adds its bounds in place.
    let needs_bound = |ty: &TokenStream| {
        contains_ident(ty, &is_parameter)
            && !contains_ident(ty, &|word| word == "dyn" || word == "impl")
    };

    let mut generics = own.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    let target = &owner.ty;
    if contains_ident(target, &is_parameter) {
        predicates.push(parse_quote!(#target: Send + Sync + 'static));
    }
    for param in own.type_params().map(|param| &param.ident) {
        predicates.push(parse_quote!(#param: 'static));
    }
    let mut types: Vec<Type> = method.parameters.iter().map(|(_, ty)| ty.clone()).collect();
    types
        .iter_mut()
        .for_each(|ty| BoundImplTrait.visit_type_mut(ty));

    let output = &method.output;
    let parts = quote!(<#output as ::bounded_executor::__private::Split>);
    let results = if method.fallible {
        vec![quote!(#parts::Ok), quote!(#parts::Err)]
    } else {
        vec![quote!(#output)]
    };
    for ty in types
        .iter()
        .map(ToTokens::to_token_stream)
        .chain(results)
        .filter(needs_bound)
    {
        predicates.push(parse_quote!(#ty: Send + 'static));
    }
    if method.fallible && needs_bound(&parts) {
        predicates
            .push(parse_quote!(#parts::Err: ::std::convert::Into<::bounded_executor::BoxError>));
    }
    (generics, types)
}

struct BoundImplTrait;

impl VisitMut for BoundImplTrait {
    fn visit_type_impl_trait_mut(&mut self, ty: &mut TypeImplTrait) {
        let text = |bound: &TypeParamBound| bound.to_token_stream().to_string();
        for bound in [parse_quote!(Send), parse_quote!('static)] {
            if !ty
                .bounds
                .iter()
                .any(|present| text(present) == text(&bound))
            {
                ty.bounds.push(bound);
            }
        }
    }
}
