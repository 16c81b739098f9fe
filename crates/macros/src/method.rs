//! Checks that a marked method can run on another thread, and says what to write if not.

use quote::{ToTokens, format_ident};
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, Error, FnArg, Ident, ImplItemFn, LitStr, Meta, Pat, ReceiverKind, Result,
    ReturnType, Safety, Signature, Type, Visibility, parse_quote,
};

use crate::options::{Mode, SubmitOptions};
use crate::syntax::{ReplaceSelf, borrows, contains_ident, type_name};

pub(crate) struct Method {
    /// Its index among the items of the impl block.
    pub(crate) position: usize,
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) visibility: Visibility,
    /// With `Self` replaced by the target's type, since inside the proxy it would mean the proxy.
    pub(crate) signature: Signature,
    pub(crate) takes_arc: bool,
    pub(crate) parameters: Vec<(Ident, Type)>,
    pub(crate) output: Type,
    /// Empty for the default executor.
    pub(crate) executor: String,
    pub(crate) detached: bool,
    pub(crate) fallible: bool,
    pub(crate) reports_arguments: bool,
    pub(crate) deadline: Option<syn::Expr>,
}

fn refuse<T>(at: impl ToTokens, message: &str) -> Result<T> {
    Err(Error::new_spanned(at, message))
}

impl Method {
    pub(crate) fn parse(
        mode: Mode,
        position: usize,
        marks: &[Attribute],
        function: ImplItemFn,
        target: &Type,
        inherited: Option<&LitStr>,
    ) -> Result<Self> {
        let options: SubmitOptions = match marks {
            [mark] if matches!(mark.meta, Meta::Path(_)) => SubmitOptions::default(),
            [mark] => mark.parse_args()?,
            _ => {
                return refuse(
                    marks.last(),
                    "write one #[submit(…)] with all of its options",
                );
            }
        };
        let ImplItemFn {
            attrs: attributes,
            vis: visibility,
            sig: mut signature,
            ..
        } = function;
        if mode == Mode::Proxy && (signature.ident == "new" || signature.ident == "target") {
            return refuse(
                &signature.ident,
                "the proxy has its own `new` and `target`: rename this method",
            );
        }
        if let Safety::Unsafe(keyword) = signature.safety {
            return refuse(keyword, "submit a safe method that calls this one");
        }
        let takes_arc = takes_arc(&signature, mode)?;
        ReplaceSelf(target).visit_signature_mut(&mut signature);
        let parameters = parameters(&signature)?;
        let output = match &signature.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) => (**ty).clone(),
        };
        if borrows(&output) {
            return refuse(
                &output,
                "the result outlives the call: return an owned value, such as `String` for `&str`",
            );
        }
        if contains_ident(&output, &|word| word == "impl") {
            return refuse(
                &output,
                "the handle must name this type: write it out, or return a `Box<dyn Trait + Send>`",
            );
        }
        let fallible = options
            .fallible
            .unwrap_or_else(|| type_name(&output).is_some_and(|name| name == "Result"));
        if options.detached
            && !fallible
            && !matches!(&output, Type::Tuple(unit) if unit.elems.is_empty())
        {
            return refuse(
                &output,
                "nobody reads a detached method's value: return `()` or `Result<(), E>`, or remove `detached`",
            );
        }
        let executor = options
            .executor
            .as_ref()
            .or(inherited)
            .map(LitStr::value)
            .unwrap_or_default();
        let mut deadline = options.deadline;
        if let Some(limit) = &mut deadline {
            ReplaceSelf(target).visit_expr_mut(limit);
        }
        let (detached, reports_arguments) = (options.detached, options.arguments);
        Ok(Self {
            position,
            attributes,
            visibility,
            signature,
            takes_arc,
            parameters,
            output,
            executor,
            detached,
            fallible,
            reports_arguments,
            deadline,
        })
    }
}

/// Checks the receiver, and says whether it is an `Arc` by value.
fn takes_arc(signature: &Signature, mode: Mode) -> Result<bool> {
    let usual = match mode {
        Mode::Proxy => "`&self`",
        Mode::Weave => "`self: &Arc<Self>`",
    };
    let Some(receiver) = signature.receiver() else {
        return refuse(
            &signature.ident,
            &format!("a submitted method needs a target: add {usual}"),
        );
    };
    let is_arc = |ty: &Type| type_name(ty).is_some_and(|name| name == "Arc");
    let mutable = match &receiver.kind {
        ReceiverKind::Reference(_, _, mutability) => Some(mutability.is_some()),
        ReceiverKind::Typed(_, ty) => match &**ty {
            Type::Reference(to) if to.mutability.is_none() && is_arc(&to.elem) => return Ok(false),
            Type::Reference(reference) => Some(reference.mutability.is_some()),
            other if is_arc(other) => return Ok(true),
            _ => None,
        },
        _ => None,
    };
    let message = match mutable {
        Some(false) if mode == Mode::Proxy => return Ok(false),
        Some(false) => {
            format!("the task must keep the object alive, and no proxy holds it: take {usual}")
        }
        Some(true) => format!(
            "tasks share the target: take {usual}, and keep what changes in a `Mutex` or an atomic"
        ),
        None => format!("tasks share the target: take {usual} or `self: Arc<Self>`"),
    };
    refuse(receiver, &message)
}

fn parameters(signature: &Signature) -> Result<Vec<(Ident, Type)>> {
    let typed = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    });
    let parameters = typed.enumerate().map(|(position, typed)| match &*typed.pat {
        _ if borrows(&typed.ty) => {
            refuse(&typed.ty, "the task outlives the call: take an owned value, such as `String` for `&str`, or an `Arc`")
        }
        Pat::Ident(binding) => Ok((binding.ident.clone(), (*typed.ty).clone())),
        _ => Ok((format_ident!("argument_{}", position + 1), (*typed.ty).clone())),
    });
    parameters.collect()
}
