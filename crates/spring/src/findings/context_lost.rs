use std::cell::LazyCell;

use super::{Code, CodeFacts, Finding, Rule, Severity};
use crate::calls::{Holder, Read};
use crate::executor::Kind;
use crate::program::Method;

pub const RULE: Rule = Rule {
    id: "context-lost",
    severity: Severity::Warning,
    summary: "An `@Async` method takes or reads the request, or the security context.",
    why: "Spring keeps both in thread-locals, which a task's thread does not have. A request that \
        is passed as an argument is recycled when its response is sent, and its uploads are deleted.",
    example: Code::Java(
        "\
@Service
class Audit {
    @Async
    public void record(String action) {
        String user = SecurityContextHolder.getContext().getAuthentication().getName();
    }
}",
    ),
    advice: "Read the values on the caller's thread, and pass them as arguments. A task decorator \
        can carry the security context, but none keeps a request alive.",
    fixed: Code::Java(
        "\
@Service
class Audit {
    @Async
    public void record(String action, String user) {}
}",
    ),
    experiment: Some("request-context"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    let inherits_security = LazyCell::new(|| {
        let mut files = code
            .context
            .program
            .sources
            .mentioning("MODE_INHERITABLETHREADLOCAL");
        files.any(|file| code.context.contains(file))
    });
    for routed in &code.dispatch.methods {
        let deployed = code.dispatch.executor_of(routed);
        let Some(deployed) =
            deployed.filter(|it| !matches!(it.executor.kind, Kind::Synchronous | Kind::Unknown(_)))
        else {
            continue;
        };
        let (method, executor) = (routed.method, &deployed.executor);
        let mut report = |(predicate, fix): (String, String)| {
            findings.push(RULE.at_method(method, &predicate).with_fix(fix));
        };
        if let Some(parameter) = code.calls.outlived_parameter(method) {
            report(outlived(method, parameter));
        } else if !deployed.may_carry_context {
            for read in code.calls.reads(method) {
                let is_inherited = read.holder == Holder::Security && *inherits_security;
                // A new thread inherits from its caller, and a pool's from whoever made it start.
                if !is_inherited || executor.kind.pool().is_some() {
                    report(not_carried(method, read, &executor.name, is_inherited));
                }
            }
        }
    }
}

fn outlived(method: Method<'_>, parameter: &str) -> (String, String) {
    let (fate, value) = match parameter {
        "MultipartFile" => ("deletes", "file.getBytes()"),
        _ => ("recycles", "request.getHeader(…)"),
    };
    (
        format!(
            "takes the {parameter}, which the server {fate} when the request ends, and that can be before the task reads it"
        ),
        format!(
            "// Copy what the task needs on the caller's thread.\n{}({value});",
            method.name
        ),
    )
}

fn not_carried(
    method: Method<'_>,
    read: Read<'_>,
    executor: &str,
    is_inherited: bool,
) -> (String, String) {
    let through = match read.method.name == method.name {
        true => String::new(),
        false => format!(" through {}", read.method),
    };
    let outcome = match is_inherited {
        true => {
            "with MODE_INHERITABLETHREADLOCAL a pool's thread keeps the user that it was started for"
        }
        false => "the task finds none",
    };
    let (what, fix) = match read.holder {
        Holder::Request => (
            "current request",
            format!(
                "// Read the value on the caller's thread.\n{}(request.getHeader(…));",
                method.name
            ),
        ),
        Holder::Security => (
            "security context",
            "executor.setTaskDecorator(DelegatingSecurityContextRunnable::new);".into(),
        ),
    };
    (
        format!("reads the {what}{through}, and nothing carries that to {executor}: {outcome}"),
        fix,
    )
}
