//! The arguments of `#[proxy(…)]`, `#[weave(…)]` and `#[submit(…)]`.

use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Ident, LitStr, Result, Token};

/// Which attribute is on the impl block.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Proxy,
    Weave,
}

impl Mode {
    pub(crate) fn attribute(self) -> &'static str {
        match self {
            Self::Proxy => "proxy",
            Self::Weave => "weave",
        }
    }

    /// What follows the target's name in the name of the generated type.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::Proxy => "Proxy",
            Self::Weave => "Executors",
        }
    }
}

pub(crate) struct BlockOptions {
    pub(crate) executor: Option<LitStr>,
    pub(crate) name: Option<Ident>,
}

#[derive(Default)]
pub(crate) struct SubmitOptions {
    pub(crate) executor: Option<LitStr>,
    pub(crate) detached: bool,
    pub(crate) arguments: bool,
    pub(crate) deadline: Option<Expr>,
    /// `None` leaves it to the name of the return type.
    pub(crate) fallible: Option<bool>,
}

/// Parses an optional executor name and then words, which `word` accepts or declines.
fn parse_list(
    input: ParseStream<'_>,
    usage: &str,
    mut word: impl FnMut(&str) -> Result<bool>,
) -> Result<Option<LitStr>> {
    let executor: Option<LitStr> = input.parse()?;
    let mut needs_comma = executor.is_some();
    while !input.is_empty() {
        if needs_comma && input.parse::<Option<Token![,]>>()?.is_none() {
            return Err(input.error(usage));
        }
        if input.is_empty() {
            break;
        }
        let span = input.span();
        if !input.peek(Ident) || !word(&input.parse::<Ident>()?.to_string())? {
            return Err(Error::new(span, usage));
        }
        needs_comma = true;
    }
    Ok(executor)
}

impl BlockOptions {
    pub(crate) fn parse(input: ParseStream<'_>, mode: Mode) -> Result<Self> {
        let (attribute, suffix) = (mode.attribute(), mode.suffix());
        let usage = &format!(
            "write #[{attribute}], #[{attribute}(\"executor\")] or #[{attribute}(\"executor\", name = My{suffix})]"
        );
        let mut name = None;
        let executor = parse_list(input, usage, |word| {
            let accepted = word == "name" && name.is_none();
            if accepted {
                input.parse::<Token![=]>()?;
                name = Some(input.parse()?);
            }
            Ok(accepted)
        })?;
        Ok(Self { executor, name })
    }
}

impl Parse for SubmitOptions {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let usage = "write the executor's name in quotes, then any of `detached`, `arguments`, \
                     `deadline = …`, and `fallible` or `infallible`: #[submit(\"orders\", detached)]";
        let mut options = Self::default();
        options.executor = parse_list(input, usage, |word| {
            match word {
                "detached" => options.detached = true,
                "arguments" => options.arguments = true,
                "deadline" if options.deadline.is_none() => {
                    input.parse::<Token![=]>()?;
                    options.deadline = Some(input.parse()?);
                }
                "fallible" | "infallible" if options.fallible.is_none() => {
                    options.fallible = Some(word == "fallible")
                }
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        Ok(options)
    }
}
