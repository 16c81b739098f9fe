//! The `#[proxy]` attribute. Use it through `bounded-executor`, which re-exports it.

mod bounds;
mod expand;
mod method;
mod options;
mod syntax;
mod target;

use proc_macro::TokenStream;
use quote::quote;

/// Generates a proxy whose marked methods run on an executor: Spring's `@Async`.
///
/// Put it on an inherent `impl Worker` block, and mark methods with `#[submit]`. The block stays
/// as it is, so a call on `self` is an ordinary call. Beside it appears `WorkerProxy`, with:
///
/// - `WorkerProxy::new(worker, &executors)`, which takes a `Worker` or an `Arc<Worker>` and fails
///   if an executor's name is unknown;
/// - each marked method, with its docs and visibility, returning `Result<Task<T, E>, Rejected>`;
/// - every other `&self` method, passed through by `Deref`;
/// - `WorkerProxy::target(&proxy)`, the `Arc<Worker>` itself.
///
/// | Attribute | Meaning |
/// | --- | --- |
/// | `#[proxy("io")]` | the executor for marked methods that name none |
/// | `#[proxy(name = Jobs)]` | the proxy's name, if not the type's name and `Proxy` |
/// | `#[submit]` | run on the type's executor, or else the default one |
/// | `#[submit("cpu")]` | run on this executor; `""` is the default one |
/// | `#[submit(detached)]` | return no handle; a failure goes to the failure handler |
/// | `#[submit(arguments)]` | give the handler the arguments too, formatted with `Debug` |
/// | `#[submit(fallible)]` | treat the return type as a `Result`, though it has another name |
/// | `#[submit(infallible)]` | treat a return type named `Result` as a plain value |
///
/// A marked method takes `&self` or `self: Arc<Self>`, and owned arguments. If it is `async`, so
/// is its submission: `proxy.load(id).await?` gives the handle.
#[proc_macro_attribute]
pub fn proxy(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut block = match syn::parse::<syn::Item>(item.clone()) {
        Ok(syn::Item::Impl(block)) => block,
        _ => {
            let message = "#[proxy] goes on an inherent impl block: `#[proxy] impl Worker { … }`";
            let error =
                syn::Error::new(proc_macro2::Span::call_site(), message).into_compile_error();
            return TokenStream::from_iter([item, error.into()]);
        }
    };
    // The block is kept even on an error, so that one mistake gives one message.
    let proxy = target::Target::parse(options.into(), &mut block)
        .map_or_else(syn::Error::into_compile_error, |target| {
            expand::proxy(&target)
        });
    quote!(#block #proxy).into()
}
