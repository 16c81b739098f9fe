//! Expressions and control flow.

use std::rc::Rc;

use super::arithmetic::{binary, convert};
use super::value::{Closure, Doubt, Frame, Injection};
use super::{Evaluator, Value};
use crate::program::Type;
use crate::settled::Unknown;
use crate::source::{Expr, If, Operator, Scope, TypeName};

impl<'a> Evaluator<'a, '_> {
    pub(super) fn eval(&mut self, frame: &mut Frame<'a>, expr: &'a Expr) -> Value<'a> {
        self.deeper(|this| this.eval_here(frame, expr))
    }

    fn eval_here(&mut self, frame: &mut Frame<'a>, expr: &'a Expr) -> Value<'a> {
        match expr {
            Expr::Int(number) => Value::int(*number),
            Expr::Float(number) => Value::Float(*number),
            Expr::Text(text) => Value::Text(text.as_str().into(), None),
            Expr::Bool(flag) => Value::Bool(*flag),
            Expr::Null => Value::Null,
            Expr::Name(name) => self.read_name(frame, name),
            Expr::This(outer) => self.read_this(frame, outer.as_deref()),
            Expr::Super => frame.this.clone(),
            Expr::Field(target, name) => self.read_member(frame, expr, target, name),
            Expr::Call(call) => self.call(frame, call),
            Expr::New(new) => self.eval_new(frame, new),
            Expr::Lambda(lambda) => {
                self.forget_assigned_locals(frame, &lambda.body);
                Value::Closure(Rc::new(Closure::Lambda(lambda, frame.clone())))
            }
            Expr::MethodRef(call) => {
                let target = call.target.as_ref().map(|target| self.eval(frame, target));
                Value::Closure(Rc::new(Closure::MethodRef(call, target, frame.clone())))
            }
            Expr::ClassLiteral(name) => Value::Type(self.type_in(frame, name)),
            Expr::Not(operand) => {
                let operand = self.eval(frame, operand);
                binary(Operator::Equal, operand, Value::Bool(false))
            }
            Expr::Binary(operator, left, right) => self.eval_binary(frame, *operator, left, right),
            Expr::Assign(target, value) => {
                let value = self.eval(frame, value);
                self.assign(frame, target, value.clone());
                value
            }
            Expr::Cast(to, value) => convert(&to.name, self.eval(frame, value)),
            Expr::InstanceOf(value, name) => {
                let (value, wanted) = (self.eval(frame, value), self.type_in(frame, name));
                self.is_instance(&value, &wanted)
                    .map_or_else(Value::Unknown, Value::Bool)
            }
            Expr::If(branches) => self.eval_if(frame, branches),
            Expr::Local(variable) => {
                let value = variable
                    .value
                    .as_ref()
                    .map_or(Value::Null, |value| self.eval(frame, value));
                self.declare(frame, variable, value);
                Value::Null
            }
            Expr::Block(statements, value) => self.eval_block(frame, statements, value.as_deref()),
            Expr::Maybe(parts) => {
                let why = Unknown::because("it is set in a loop, a switch or a catch block");
                for part in parts {
                    self.maybe(frame, &why, |this, frame| this.eval(frame, part));
                }
                Value::Unknown(why)
            }
            Expr::Return(value) => self.eval_return(frame, value.as_deref()),
            Expr::Throw(_) => {
                frame.has_ended = true;
                Value::unknown("the code that makes it throws")
            }
            Expr::Scope(scope) => self.eval_scope(frame, scope),
            Expr::Template(text) => self.template(text),
            Expr::BeanRef(name) => Value::Injected(Rc::new(Injection {
                wanted: None,
                qualifier: Some(name.clone()),
                name: name.clone(),
            })),
            Expr::Array(parts) | Expr::Other(parts) => {
                for part in parts {
                    self.eval(frame, part);
                }
                Value::Unknown(Value::Null.into_unknown())
            }
            Expr::Annotation(_) => Value::Null,
        }
    }

    pub(super) fn type_in(&self, frame: &Frame<'a>, name: &TypeName) -> Type<'a> {
        match frame.class {
            Some(class) => self.program.resolve(class, &name.name),
            None => self.program.type_named(self.around.module, &name.name),
        }
    }

    fn eval_binary(
        &mut self,
        frame: &mut Frame<'a>,
        operator: Operator,
        left: &'a Expr,
        right: &'a Expr,
    ) -> Value<'a> {
        let left = self.eval(frame, left);
        let is_or = operator == Operator::Or;
        match (operator, left) {
            (Operator::And | Operator::Or, Value::Bool(flag)) if flag == is_or => Value::Bool(flag),
            (Operator::And | Operator::Or, Value::Bool(_)) | (Operator::OrIfNull, Value::Null) => {
                self.eval(frame, right)
            }
            (Operator::And | Operator::Or, left)
            | (Operator::OrIfNull, left @ Value::Unknown(_)) => {
                let why = Unknown::because(left.into_unknown().reason);
                self.maybe(frame, &why, |this, frame| this.eval(frame, right));
                Value::Unknown(why)
            }
            (Operator::OrIfNull, left) => left,
            (_, left) => binary(operator, left, self.eval(frame, right)),
        }
    }

    fn eval_block(
        &mut self,
        frame: &mut Frame<'a>,
        statements: &'a [Expr],
        value: Option<&'a Expr>,
    ) -> Value<'a> {
        let visible = frame.locals.len();
        let mut last = Value::Null;
        for statement in statements.iter().chain(value) {
            if frame.has_ended {
                break;
            }
            last = self.eval(frame, statement);
        }
        frame.locals.truncate(visible);
        if value.is_some() { last } else { Value::Null }
    }

    fn eval_if(&mut self, frame: &mut Frame<'a>, branches: &'a If) -> Value<'a> {
        let run = |this: &mut Self, frame: &mut Frame<'a>, is_true: bool| {
            let branch = if is_true {
                Some(&branches.then)
            } else {
                branches.otherwise.as_ref()
            };
            branch.map_or(Value::Null, |branch| this.eval(frame, branch))
        };
        let why = match self.eval(frame, &branches.condition) {
            Value::Bool(is_true) => return run(self, frame, is_true),
            other => Unknown::because(other.into_unknown().reason),
        };
        let then = self.maybe(frame, &why, |this, frame| run(this, frame, true));
        let otherwise = self.maybe(frame, &why, |this, frame| run(this, frame, false));
        match (then, otherwise) {
            (Some(then), Some(otherwise)) => then.or_else(&otherwise, &why),
            (Some(only), None) | (None, Some(only)) => only,
            (None, None) => {
                frame.has_ended = true;
                Value::Unknown(why)
            }
        }
    }

    /// Runs code that may not run in reality. Gives no value if it returned or threw.
    pub(super) fn maybe(
        &mut self,
        frame: &mut Frame<'a>,
        why: &Unknown,
        run: impl FnOnce(&mut Self, &mut Frame<'a>) -> Value<'a>,
    ) -> Option<Value<'a>> {
        let doubt = Doubt {
            since: self.tick(),
            why: why.clone(),
        };
        let before = self.doubt.replace(doubt);
        let value = run(self, frame);
        // Once the method may have returned, the rest of it is in doubt too.
        if frame.returned.is_none() {
            self.doubt = before;
        }
        (!std::mem::take(&mut frame.has_ended)).then_some(value)
    }

    fn eval_return(&mut self, frame: &mut Frame<'a>, value: Option<&'a Expr>) -> Value<'a> {
        let value = value.map_or(Value::Null, |value| self.eval(frame, value));
        if !frame.has_ended {
            frame.returned = Some(match (&frame.returned, &self.doubt) {
                (Some(earlier), Some(doubt)) => value.or_else(earlier, &doubt.why),
                _ => value,
            });
        }
        frame.has_ended = true;
        Value::Null
    }

    fn eval_scope(&mut self, frame: &mut Frame<'a>, scope: &'a Scope) -> Value<'a> {
        let subject = self.eval(frame, &scope.subject);
        let (locals, receivers) = (frame.locals.len(), frame.receivers.len());
        match &scope.name {
            Some(name) => self.declare_name(frame, name, subject.clone()),
            None => frame.receivers.push(subject.clone()),
        }
        // The facts do not keep Kotlin's `?.`, and code that works has one wherever the subject can be null.
        let value = match &subject {
            Value::Null => Value::Null,
            Value::Unknown(why) => {
                self.maybe(frame, why, |this, frame| this.eval(frame, &scope.body));
                Value::unknown(&why.reason)
            }
            _ => self.eval(frame, &scope.body),
        };
        frame.locals.truncate(locals);
        frame.receivers.truncate(receivers);
        // An inner bean in XML is initialized like any other.
        if frame.class.is_none() && !frame.receivers.is_empty() {
            self.start(&subject);
        }
        if scope.yields_subject { subject } else { value }
    }
}
