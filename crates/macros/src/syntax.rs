//! Questions about syntax trees, and one rewrite, that the other modules share.

use proc_macro2::{Ident, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Lifetime, Type, parse_quote};

pub(crate) fn contains_ident(tokens: &impl ToTokens, is_wanted: &dyn Fn(&Ident) -> bool) -> bool {
    tokens
        .to_token_stream()
        .into_iter()
        .any(|token| match token {
            TokenTree::Ident(word) => is_wanted(&word),
            TokenTree::Group(group) => contains_ident(&group.stream(), is_wanted),
            TokenTree::Punct(_) | TokenTree::Literal(_) => false,
        })
}

/// `Worker`, for `jobs::Worker<T>`.
pub(crate) fn type_name(ty: &Type) -> Option<&Ident> {
    match ty {
        Type::Path(path) => path.path.segments.last().map(|segment| &segment.ident),
        Type::Group(group) => type_name(&group.elem),
        Type::Paren(paren) => type_name(&paren.elem),
        _ => None,
    }
}

/// Whether the type, as written, has a reference or a lifetime other than `'static`. Those in a
/// callback's signature do not count, because the value does not hold them.
pub(crate) fn borrows(ty: &Type) -> bool {
    struct Search(bool);

    impl VisitMut for Search {
        fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
            self.0 |= reference.lifetime.is_none();
            visit_mut::visit_type_reference_mut(self, reference);
        }

        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            self.0 |= lifetime.ident != "static";
        }

        fn visit_type_fn_ptr_mut(&mut self, _: &mut syn::TypeFnPtr) {}
        fn visit_trait_bound_mut(&mut self, _: &mut syn::TraitBound) {}
    }

    let mut search = Search(false);
    search.visit_type_mut(&mut ty.clone());
    search.0
}

/// Replaces `Self` with the given type.
pub(crate) struct ReplaceSelf<'a>(pub(crate) &'a Type);

impl ReplaceSelf<'_> {
    /// Turns `Self::LIMIT` into `<Worker>::LIMIT`, and `Self` into `Worker`.
    fn replacement<T: syn::parse::Parse>(&self, path: &syn::Path) -> Option<T> {
        let (target, rest) = (self.0, path.segments.iter().skip(1));
        match path.segments.len() {
            _ if path.segments.first()?.ident != "Self" => None,
            1 => Some(parse_quote!(#target)),
            _ => Some(parse_quote!(<#target> #(::#rest)*)),
        }
    }
}

impl VisitMut for ReplaceSelf<'_> {
    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        match self.replacement(&ty.path) {
            Some(replaced) => *ty = replaced,
            None => visit_mut::visit_type_path_mut(self, ty),
        }
    }

    fn visit_expr_path_mut(&mut self, expression: &mut syn::ExprPath) {
        if let Some(replaced) = self.replacement(&expression.path) {
            *expression = replaced;
        }
    }
}
