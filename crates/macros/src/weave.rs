//! Rewrites the marked methods in place, and writes the type that holds their executors.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{
    FnArg, Ident, ImplItem, ImplItemFn, ItemImpl, Visibility, parse_quote, parse_quote_spanned,
};

use crate::bounds::sendable;
use crate::method::Method;
use crate::submission::{Access, ExecutorFields, submitter};
use crate::target::Target;

pub(crate) fn expand(target: &Target, block: &mut ItemImpl) -> TokenStream {
    let Target {
        generated,
        name,
        methods,
        ..
    } = target;
    for method in methods {
        let body = format_ident!("__woven_{}", method.signature.ident);
        if let ImplItem::Fn(function) = &mut block.items[method.position] {
            make_body(function, &body, method, target);
        }
        let borrow = (!method.takes_arc).then(|| quote!(&));
        let access = Access {
            receiver: quote!(self: #borrow ::std::sync::Arc<Self>),
            target: quote!(self),
            executors: quote!(self.__woven()),
            body: &body,
            may_recurse: true,
        };
        block
            .items
            .push(ImplItem::Verbatim(submitter(method, target, access)));
    }
    // The field is read in this one place, so that a missing one gives one error, at the type's name.
    block.items.push(parse_quote_spanned! {name.span()=>
        #[doc(hidden)]
        fn __woven(&self) -> &#generated {
            &self.executors
        }
    });

    let ExecutorFields {
        fields, resolved, ..
    } = ExecutorFields::new(methods);
    let summary = format!(
        "The executors of `{name}`'s woven methods, which it keeps in its field `executors`."
    );
    quote! {
        #[doc = #summary]
        #[derive(Clone, Debug)]
        #[allow(unreachable_pub, non_snake_case)]
        pub struct #generated {
            #fields
        }

        #[allow(unreachable_pub, dead_code)]
        impl #generated {
            /// Fails if a method's executor cannot be chosen.
            pub fn new(
                executors: &::bounded_executor::Executors,
            ) -> ::std::result::Result<Self, ::bounded_executor::RegistryError> {
                ::std::result::Result::Ok(Self { #resolved })
            }
        }
    }
}

/// Turns the method as written into the private one that the task calls. It gets the bounds of the
/// method that submits, so that it can call that in turn.
fn make_body(function: &mut ImplItemFn, name: &Ident, method: &Method, target: &Target) {
    let (generics, types) = sendable(method, target);
    function.vis = Visibility::Inherited;
    function.sig.ident = name.clone();
    function.sig.generics = generics;
    for (input, ty) in function.sig.inputs.iter_mut().skip(1).zip(types) {
        if let FnArg::Typed(input) = input {
            *input.ty = ty;
        }
    }
    function.attrs.push(parse_quote!(#[doc(hidden)]));
    function
        .attrs
        .push(parse_quote!(#[allow(non_snake_case, clippy::multiple_bound_locations)]));
}
