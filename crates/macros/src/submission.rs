//! Writes what both attributes need: a field for each method's executor, and the method that submits.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{AttrStyle, Attribute, GenericParam, Ident};

use crate::bounds::sendable;
use crate::method::Method;
use crate::target::Target;

fn attributes_named(method: &Method, names: &[&str]) -> impl Iterator<Item = Attribute> {
    let wanted = |attribute: &&Attribute| names.iter().any(|name| attribute.path().is_ident(name));
    // An inner attribute, such as `#![allow(…)]` in the body, becomes an outer one on the method
    // that submits.
    let outer = |attribute: &Attribute| Attribute {
        style: AttrStyle::Outer,
        ..attribute.clone()
    };
    method.attributes.iter().filter(wanted).map(outer)
}

fn executor_field(method: &Method) -> Ident {
    format_ident!("executor_of_{}", method.signature.ident)
}

/// One field for each method, so that `cfg` removes a method together with its executor.
pub(crate) struct ExecutorFields {
    pub(crate) fields: TokenStream,
    /// Initializers that copy from `self`.
    pub(crate) cloned: TokenStream,
    /// Initializers that look each name up in `executors`.
    pub(crate) resolved: TokenStream,
}

impl ExecutorFields {
    pub(crate) fn new(methods: &[Method]) -> Self {
        let for_each = |write: &dyn Fn(&Method, Ident) -> TokenStream| {
            let fields = methods.iter().map(|method| {
                let conditions = attributes_named(method, &["cfg"]);
                let written = write(method, executor_field(method));
                quote!(#(#conditions)* #written,)
            });
            fields.collect()
        };
        Self {
            fields: for_each(&|_, field| quote!(#field: ::bounded_executor::Executor)),
            cloned: for_each(&|_, field| quote!(#field: self.#field.clone())),
            resolved: for_each(
                &|Method { executor, .. }, field| quote!(#field: executors.get(#executor)?.clone()),
            ),
        }
    }
}

/// How the method that submits reaches what it needs.
pub(crate) struct Access<'a> {
    pub(crate) receiver: TokenStream,
    /// The `Arc` of the target.
    pub(crate) target: TokenStream,
    /// The value that has the [`ExecutorFields`].
    pub(crate) executors: TokenStream,
    /// The target's method that the task calls.
    pub(crate) body: &'a Ident,
    /// Whether the body can call the method that submits it. rustc cannot infer that such a future
    /// is `Send`, so the signature declares it.
    pub(crate) may_recurse: bool,
}

pub(crate) fn submitter(method: &Method, owner: &Target, access: Access<'_>) -> TokenStream {
    let Access {
        receiver,
        target: shared,
        executors,
        body,
        may_recurse,
    } = access;
    let Method {
        visibility,
        signature,
        output,
        ..
    } = method;
    let (name, asyncness) = (&signature.ident, &signature.asyncness);
    let attributes = attributes_named(method, &["doc", "cfg", "deprecated", "allow"]);
    let (generics, types) = sendable(method, owner);
    let target_type = &owner.ty;
    let (generic_params, _, where_clause) = generics.split_for_impl();
    let names: Vec<_> = method.parameters.iter().map(|(name, _)| name).collect();

    // Hygienic, so that they cannot collide with the method's own parameters.
    let [target, label] = ["target", "label"].map(|local| Ident::new(local, Span::mixed_site()));
    let this = if method.takes_arc {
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
    let call = quote!(<#target_type>::#body::<#(#explicit),*>(#this, #(#names),*));
    let mut work = if asyncness.is_some() && may_recurse {
        // The type is erased too. Otherwise that of a recursive method contains itself, and rustc
        // runs out of memory.
        let erased = quote!(dyn ::std::future::Future<Output = #output> + Send + '_);
        quote!(async move {
            let future: ::std::pin::Pin<::std::boxed::Box<#erased>> = ::std::boxed::Box::pin(#call);
            future.await
        })
    } else if asyncness.is_some() {
        // Boxed where it runs, so that the caller never holds a large future on its stack.
        quote!(async move { ::std::boxed::Box::pin(#call).await })
    } else {
        quote!(move || #call)
    };
    if method.fallible {
        work = quote!(::bounded_executor::fallible(#work));
    }
    if let Some(limit) = &method.deadline {
        work = quote!(::bounded_executor::deadline(#limit, #work));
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
    let verb = format_ident!("{verb}{}", if asyncness.is_some() { "_async" } else { "" });
    let awaited = asyncness.map(|_| quote!(.await));
    let executor = executor_field(method);
    let mut result = quote!(::std::result::Result<#handle, ::bounded_executor::Rejected>);
    let mut submission = quote! {
        let #target = ::std::sync::Arc::<#target_type>::clone(&#shared);
        let #label = #labelling;
        #executors.#executor.#verb(::bounded_executor::__private::labelled(#label, #work))
            #awaited
            .map_err(::bounded_executor::Rejected::without_work)
    };
    let mut asyncness = asyncness.as_ref();
    if may_recurse && asyncness.is_some() {
        asyncness = None;
        result = quote!(impl ::std::future::Future<Output = #result> + Send);
        submission = quote!(async move { #submission });
    }
    quote! {
        #(#attributes)*
        #[allow(deprecated, clippy::multiple_bound_locations, clippy::manual_async_fn)]
        #visibility #asyncness fn #name #generic_params (#receiver, #(#names: #types),*) -> #result
        #where_clause
        {
            #submission
        }
    }
}
