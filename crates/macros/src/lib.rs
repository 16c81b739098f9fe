//! The `#[proxy]` and `#[weave]` attributes. Use them through `bounded-executor`, which re-exports them.

mod bounds;
mod method;
mod options;
mod proxy;
mod submission;
mod syntax;
mod target;
mod weave;

use proc_macro::TokenStream;
use quote::quote;

use crate::options::Mode;
use crate::target::Target;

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
/// | `#[submit(deadline = LIMIT)]` | give each call a `deadline`: any `Duration` expression, which may use the arguments |
/// | `#[submit(fallible)]` | treat the return type as a `Result`, though it has another name |
/// | `#[submit(infallible)]` | treat a return type named `Result` as a plain value |
///
/// A marked method takes `&self` or `self: Arc<Self>`, and owned arguments. If it is `async`, so
/// is its submission: `proxy.load(id).await?` gives the handle.
#[proc_macro_attribute]
pub fn proxy(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Mode::Proxy, options, item)
}

/// Rewrites the marked methods so that every call is submitted: `@Async` under AspectJ.
///
/// It takes the same options and `#[submit]` marks as [`macro@proxy`], but there is no proxy to
/// miss. Each marked method itself returns `Result<Task<T, E>, Rejected>`, whoever calls it.
///
/// ```
/// use std::sync::Arc;
/// use bounded_executor::{Executor, Executors, weave};
///
/// struct Shop {
///     executors: ShopExecutors,
/// }
///
/// #[weave]
/// impl Shop {
///     fn order(self: &Arc<Self>) -> anyhow::Result<String> {
///         Ok(self.pack()?.join()?)
///     }
///
///     #[submit("packing")]
///     fn pack(self: &Arc<Self>) -> String {
///         format!("packed on {}", std::thread::current().name().unwrap())
///     }
/// }
///
/// let executors = Executors::new([Executor::builder("packing").build()?])?;
/// let shop = Arc::new(Shop { executors: ShopExecutors::new(&executors)? });
/// assert_eq!(shop.order()?, "packed on packing-1");
/// # anyhow::Ok(())
/// ```
///
/// - The object keeps its executors in a field named `executors`, so a type has one woven block.
///   The field's type appears beside the block: `ShopExecutors`, or what `name = …` says.
/// - `ShopExecutors::new(&executors)` fails if a name is unknown. So that mistake shows before the
///   object exists, and never in a call.
/// - A marked method takes `self: &Arc<Self>` or `self: Arc<Self>`, because its task keeps the
///   object alive. A method that calls it on `self` needs such a receiver too.
/// - A recursive call is a new task. One that waits for it holds a worker meanwhile, so the depth
///   is limited by the number of threads.
/// - The body moves to a private method, `__woven_pack`, which is the name that backtraces and other
///   attribute macros see.
#[proc_macro_attribute]
pub fn weave(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Mode::Weave, options, item)
}

fn expand(mode: Mode, options: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(syn::Item::Impl(mut block)) = syn::parse(item.clone()) else {
        let attribute = mode.attribute();
        let message = format!(
            "#[{attribute}] goes on an inherent impl block: `#[{attribute}] impl Worker {{ … }}`"
        );
        let error = syn::Error::new(proc_macro2::Span::call_site(), message).into_compile_error();
        return TokenStream::from_iter([item, error.into()]);
    };
    // The block is kept even on an error, so that one mistake gives one message.
    let generated = match (Target::parse(mode, options.into(), &mut block), mode) {
        (Ok(target), Mode::Proxy) => proxy::expand(&target),
        (Ok(target), Mode::Weave) => weave::expand(&target, &mut block),
        (Err(error), _) => error.into_compile_error(),
    };
    quote!(#block #generated).into()
}
