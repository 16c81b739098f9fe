//! Writes the proxy.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{AttrStyle, Attribute, GenericParam, Ident, parse_quote};

use crate::bounds::sendable;
use crate::method::Method;
use crate::target::Target;

fn attributes_named(method: &Method, names: &[&str]) -> impl Iterator<Item = Attribute> {
    let wanted = |attribute: &&Attribute| names.iter().any(|name| attribute.path().is_ident(name));
    // An inner attribute, such as `#![allow(…)]` in the body, becomes an outer one on the proxy's
    // method.
    let outer = |attribute: &Attribute| Attribute {
        style: AttrStyle::Outer,
        ..attribute.clone()
    };
    method.attributes.iter().filter(wanted).map(outer)
}

pub(crate) fn proxy(target: &Target) -> TokenStream {
    let Target {
        proxy,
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

    // One field for each method, so that `cfg` removes a method together with its executor.
    let field = |method: &Method| quote::format_ident!("executor_of_{}", method.signature.ident);
    let for_each_field = |write: &dyn Fn(&Method, Ident) -> TokenStream| -> TokenStream {
        let fields = methods.iter().map(|method| {
            let (conditions, written) = (
                attributes_named(method, &["cfg"]),
                write(method, field(method)),
            );
            quote!(#(#conditions)* #written,)
        });
        fields.collect()
    };
    let fields = for_each_field(&|_, field| quote!(#field: ::bounded_executor::Executor));
    let cloned = for_each_field(&|_, field| quote!(#field: self.#field.clone()));
    let resolved = for_each_field(
        &|Method { executor, .. }, field| quote!(#field: executors.get(#executor)?.clone()),
    );
    let submitters = methods
        .iter()
        .map(|method| submitter(method, target, &field(method)));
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

fn submitter(method: &Method, owner: &Target, executor: &Ident) -> TokenStream {
    let Method {
        visibility,
        signature,
        output,
        ..
    } = method;
    let (name, asyncness) = (&signature.ident, &signature.asyncness);
    let attributes = attributes_named(method, &["doc", "cfg", "deprecated", "allow"]);
    let (generics, types) = sendable(method, &owner.generics);
    let target_type = &owner.ty;
    let (generic_params, _, where_clause) = generics.split_for_impl();
    let names: Vec<_> = method.parameters.iter().map(|(name, _)| name).collect();

    // Hygienic, so that they cannot collide with the method's own parameters.
    let [target, label] = ["target", "label"].map(|local| Ident::new(local, Span::mixed_site()));
    let receiver = if method.takes_arc {
        quote!(#target)
    } else {
        quote!(&#target)
    };
    let explicit = signature
        .generics
        .params
        .iter()
        .filter_map(|param| match param {
            GenericParam::Type(param) => Some(&param.ident),
            GenericParam::Const(param) => Some(&param.ident),
            GenericParam::Lifetime(_) => None,
        });
    let call = quote!(<#target_type>::#name::<#(#explicit),*>(#receiver, #(#names),*));
    let mut work = if asyncness.is_some() {
        // Boxed where it runs, so that the caller never holds a large future on its stack.
        quote!(async move { ::std::boxed::Box::pin(#call).await })
    } else {
        quote!(move || #call)
    };
    if method.fallible {
        work = quote!(::bounded_executor::fallible(#work));
    }

    let method_name = name.unraw().to_string();
    let mut labelling = quote!(::bounded_executor::__private::Method(|| #method_name));
    if method.reports_arguments {
        let template: Vec<_> = names
            .iter()
            .map(|name| format!("{}: {{:?}}", name.unraw()))
            .collect();
        let template = template.join(", ");
        labelling = quote!((#labelling, ::std::format!(#template, #(#names),*)));
    }

    let (handle, verb) = match (method.detached, method.fallible) {
        (true, _) => (quote!(()), "execute"),
        (false, true) => (quote!(::bounded_executor::FallibleTask<#output>), "submit"),
        (false, false) => (quote!(::bounded_executor::Task<#output>), "submit"),
    };
    let verb = quote::format_ident!("{verb}{}", if asyncness.is_some() { "_async" } else { "" });
    let awaited = asyncness.map(|_| quote!(.await));
    quote! {
        #(#attributes)*
        #[allow(deprecated, clippy::multiple_bound_locations)]
        #visibility #asyncness fn #name #generic_params (&self, #(#names: #types),*)
            -> ::std::result::Result<#handle, ::bounded_executor::Rejected>
        #where_clause
        {
            let #target = ::std::sync::Arc::clone(&self.target);
            let #label = #labelling;
            self.#executor.#verb(::bounded_executor::__private::labelled(#label, #work))
                #awaited
                .map_err(::bounded_executor::Rejected::without_work)
        }
    }
}
