//! Writes facts in a short form that tests can compare.

use super::{Annotation, Argument, Expr, Modifiers, TypeName, Variable};

pub fn expr(expression: &Expr) -> String {
    let inner = |separator| join(expression.children().into_iter().map(expr), separator);
    match expression {
        Expr::Int(value) => value.to_string(),
        Expr::Float(value) => format!("{value:?}"),
        Expr::Text(text) => format!("{text:?}"),
        Expr::Bool(value) => value.to_string(),
        Expr::Null => "null".into(),
        Expr::Name(name) => name.clone(),
        Expr::This(None) => "this".into(),
        Expr::This(Some(outer)) => format!("this@{outer}"),
        Expr::Super => "super".into(),
        Expr::Field(target, name) => format!("{}.{name}", expr(target)),
        Expr::Call(call) => {
            let target = call.target.iter().map(|it| expr(it) + ".");
            let name = with_types(&call.name, &call.type_arguments);
            format!("{}{name}({})", join(target, ""), arguments(&call.arguments))
        }
        Expr::New(new) => {
            let body = join(new.body.iter().map(|it| format!("#{it}")), "");
            format!(
                "new {}({}){body}",
                type_name(&new.class),
                arguments(&new.arguments)
            )
        }
        Expr::Lambda(lambda) => {
            format!(
                "|{}| {}",
                join(lambda.parameters.iter().map(variable), ", "),
                inner("")
            )
        }
        Expr::MethodRef(call) => format!("{}::{}", inner(""), call.name),
        Expr::ClassLiteral(class) => format!("{}.class", type_name(class)),
        Expr::Array(_) => format!("[{}]", inner(", ")),
        Expr::Annotation(it) => annotation(it),
        Expr::Not(_) => format!("!{}", inner("")),
        Expr::Binary(operator, ..) => format!("{operator:?}({})", inner(", ")),
        Expr::Assign(..) => inner(" = "),
        Expr::Cast(class, _) => format!("({} as {})", inner(""), type_name(class)),
        Expr::InstanceOf(_, class) => format!("({} is {})", inner(""), type_name(class)),
        Expr::If(_) => format!("if({})", inner(", ")),
        Expr::Local(local) => format!("let {}", variable(local)),
        Expr::Block(statements, value) => {
            let value = value.iter().map(|it| format!("=> {}", expr(it)));
            format!(
                "{{{}}}",
                join(statements.iter().map(expr).chain(value), "; ")
            )
        }
        Expr::Maybe(_) => format!("maybe({})", inner("; ")),
        Expr::Return(_) => format!("return({})", inner("")),
        Expr::Throw(_) => format!("throw({})", inner("")),
        Expr::Scope(_) => inner(" with "),
        Expr::Template(text) => format!("'{text}'"),
        Expr::BeanRef(name) => format!("&{name}"),
        Expr::Other(_) => format!("?({})", inner(", ")),
    }
}

pub fn type_name(class: &TypeName) -> String {
    with_types(&class.name, &class.arguments)
}

fn with_types(name: &str, types: &[TypeName]) -> String {
    match types {
        [] => name.into(),
        _ => format!("{name}<{}>", join(types.iter().map(type_name), ", ")),
    }
}

pub fn variable(variable: &Variable) -> String {
    let annotations = variable.annotations.iter().map(|it| annotation(it) + " ");
    let class = variable
        .declared_type
        .iter()
        .map(|it| format!(": {}", type_name(it)));
    let value = variable.value.iter().map(|it| format!(" = {}", expr(it)));
    annotations
        .chain([variable.name.clone()])
        .chain(class)
        .chain(value)
        .collect()
}

pub fn annotation(annotation: &Annotation) -> String {
    let arguments = annotation
        .arguments
        .iter()
        .map(|(key, value)| format!("{key}={}", expr(value)));
    format!("@{}({})", annotation.name, join(arguments, ", "))
}

pub fn modifiers(modifiers: Modifiers) -> String {
    let flags = [
        (modifiers.is_static, " static"),
        (modifiers.is_final, " final"),
        (modifiers.is_abstract, " abstract"),
    ];
    let words: String = flags.iter().filter(|it| it.0).map(|it| it.1).collect();
    format!("{:?}{words}", modifiers.visibility).to_lowercase()
}

fn arguments(arguments: &[Argument]) -> String {
    let show = |argument: &Argument| match &argument.name {
        Some(name) => format!("{name}={}", expr(&argument.value)),
        None => expr(&argument.value),
    };
    join(arguments.iter().map(show), ", ")
}

pub fn join(items: impl Iterator<Item = String>, separator: &str) -> String {
    items.collect::<Vec<_>>().join(separator)
}
