//! Writes the proxy.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse_quote;

use crate::submission::{Access, ExecutorFields, submitter};
use crate::target::Target;

pub(crate) fn expand(target: &Target) -> TokenStream {
    let Target {
        generated: proxy,
        name,
        ty,
        generics,
        methods,
    } = target;
    // The target is a type parameter with a default, because `Deref` could not name a private type.
    let mut declared = generics.clone();
    declared.params.push(parse_quote!(ProxyTarget = #ty));
    let (any_impl, any_type, where_clause) = declared.split_for_impl();
    let declared_params = &declared.params;
    let mut shareable = generics.clone();
    shareable
        .make_where_clause()
        .predicates
        .push(parse_quote!(#ty: Send + Sync + 'static));
    let (own_impl, own_type, own_where) = shareable.split_for_impl();

    let ExecutorFields {
        fields,
        cloned,
        resolved,
    } = ExecutorFields::new(methods);
    let submitters = methods.iter().map(|method| {
        let access = Access {
            receiver: quote!(&self),
            target: quote!(self.target),
            executors: quote!(self),
            body: &method.signature.ident,
            may_recurse: false,
        };
        submitter(method, target, access)
    });
    let summary = format!(
        "Submits the marked methods of `{name}` to their executors, and passes the others through."
    );
    let proxy_name = proxy.to_string();

    quote! {
        #[doc = #summary]
        #[allow(private_interfaces, private_bounds, unreachable_pub)]
        pub struct #proxy<#declared_params> #where_clause {
            target: ::std::sync::Arc<ProxyTarget>,
            parameters: ::std::marker::PhantomData<fn() -> #ty>,
            #fields
        }

        #[allow(private_interfaces, private_bounds, unreachable_pub, dead_code)]
        impl #own_impl #proxy #own_type #own_where {
            /// Wraps the target. Fails if a method's executor cannot be chosen.
            pub fn new(
                target: impl ::std::convert::Into<::std::sync::Arc<#ty>>,
                executors: &::bounded_executor::Executors,
            ) -> ::std::result::Result<Self, ::bounded_executor::RegistryError> {
                ::std::result::Result::Ok(Self { target: target.into(), parameters: ::std::marker::PhantomData, #resolved })
            }

            /// The target itself. Calls on it run on the caller.
            pub fn target(proxy: &Self) -> &::std::sync::Arc<#ty> {
                &proxy.target
            }

            #(#submitters)*
        }

        impl #any_impl ::std::ops::Deref for #proxy #any_type #where_clause {
            type Target = ProxyTarget;

            fn deref(&self) -> &ProxyTarget {
                &self.target
            }
        }

        impl #any_impl ::std::clone::Clone for #proxy #any_type #where_clause {
            fn clone(&self) -> Self {
                Self { target: ::std::sync::Arc::clone(&self.target), parameters: ::std::marker::PhantomData, #cloned }
            }
        }

        impl #any_impl ::std::fmt::Debug for #proxy #any_type #where_clause {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.debug_struct(#proxy_name).finish_non_exhaustive()
            }
        }
    }
}
