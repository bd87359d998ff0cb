//! Counts log entries along every path of the source, taking each branch as possible.
//!
//! Only `Step::set` and `Step::publish` add entries, and both need the step. So the count follows
//! the variable that holds it, and panics at any use that it does not understand.

use quote::ToTokens;
use syn::{Block, Expr, ExprMethodCall, Stmt, visit::Visit};

use crate::{
    cost::{Cost, Entries, NOTHING, Outcomes, both, either},
    source::{Function, Source, words},
};

/// A loop or closure that logs: its function, some of its text, and the most times that it runs.
pub type Repeat = (&'static str, &'static str, u64);

#[derive(Clone, Copy)]
pub struct Counter<'a> {
    source: &'a Source,
    repeats: &'a [Repeat],
    function: &'a Function,
    step: &'a str,
    depth: usize,
}

/// The most that each function logs, on a step that it is given or on any that it starts.
pub fn count(source: &Source, repeats: &[Repeat]) -> Vec<(String, Entries)> {
    let count_one = |function| {
        let counter = Counter {
            source,
            repeats,
            function,
            step: "",
            depth: 0,
        };
        let mut starts = Starts(counter, None);
        starts.visit_block(&function.body);
        let given = function
            .step
            .as_ref()
            .and_then(|_| counter.call(function).most());
        Some((function.title(), either(starts.1, given)?))
    };
    source.functions.iter().filter_map(count_one).collect()
}

fn starts_step(call: &ExprMethodCall) -> bool {
    call.method == "step" && call.args.len() == 1
}

/// Finds the steps that a function starts, and keeps the largest count.
struct Starts<'a>(Counter<'a>, Option<Entries>);

impl Visit<'_> for Starts<'_> {
    fn visit_block(&mut self, block: &Block) {
        for (index, statement) in block.stmts.iter().enumerate() {
            if let Stmt::Local(local) = statement
                && let Some(Expr::MethodCall(call)) = local.init.as_ref().map(|it| &*it.expr)
                && starts_step(call)
            {
                let step = &words(&local.pat).pop().unwrap();
                let rest = Counter { step, ..self.0 }.statements(&block.stmts[index + 1..]);
                self.1 = either(self.1, rest.as_body().most());
            } else {
                self.visit_stmt(statement);
            }
        }
    }

    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        if starts_step(call) {
            self.0.refuse("a step that no variable holds", call);
        }
        syn::visit::visit_expr_method_call(self, call);
    }
}

/// The expressions directly inside another, which all run, in order.
#[derive(Default)]
struct Children<'a>(Vec<&'a Expr>);

impl<'a> Visit<'a> for Children<'a> {
    fn visit_expr(&mut self, expression: &'a Expr) {
        self.0.push(expression);
    }
}

impl Counter<'_> {
    fn refuse(self, what: &str, syntax: &impl ToTokens) -> ! {
        let (title, text) = (self.function.title(), syntax.to_token_stream());
        panic!("cannot count {what} in {title}: {text}");
    }

    fn call(self, function: &Function) -> Outcomes {
        assert!(self.depth < 32, "cannot count recursion");
        let inner = Counter {
            function,
            step: function.step.as_ref().unwrap(),
            depth: self.depth + 1,
            ..self
        };
        match &*function.title() {
            "Step::set" => Outcomes::any(Some([1, 0])),
            "Step::publish" => Outcomes::any(Some([0, 1])),
            "Step::finish" => Outcomes::any(NOTHING),
            _ => inner.statements(&function.body.stmts).as_body(),
        }
    }

    /// Types are unknown here, so a call costs as much as any function that it might mean.
    fn call_named(self, name: &str, owner: impl Fn(&str) -> bool, call: &Expr) -> Cost {
        let functions = self.source.functions.iter();
        let meant = functions.filter(|it| it.step.is_some() && it.name == name && owner(&it.owner));
        let outcomes = meant.map(|it| self.call(it)).reduce(Outcomes::or);
        Cost::of(outcomes.unwrap_or_else(|| self.refuse("an unknown function", call)))
    }

    fn is_step(self, expression: &Expr) -> bool {
        match expression {
            Expr::Reference(reference) => self.is_step(&reference.expr),
            Expr::Path(path) => path.path.is_ident(self.step),
            _ => false,
        }
    }

    fn statements(self, statements: &[Stmt]) -> Cost {
        let costs = statements.iter().map(|statement| match statement {
            Stmt::Expr(expression, None) => self.expression(expression),
            Stmt::Expr(expression, Some(_)) => self.expression(expression).then(Cost::free()),
            Stmt::Local(local) => local.init.as_ref().map_or(Cost::free(), |init| {
                let otherwise = self.optional(init.diverge.as_ref().map(|it| &*it.1));
                self.expression(&init.expr).then(otherwise.or(Cost::free()))
            }),
            Stmt::Macro(call) => self.opaque(call),
            Stmt::Item(_) => Cost::free(),
        });
        costs.fold(Cost::free(), Cost::then)
    }

    fn opaque(self, syntax: &impl ToTokens) -> Cost {
        if words(syntax).iter().any(|word| word == self.step) {
            self.refuse("this use of the step", syntax);
        }
        Cost::free()
    }

    fn optional(self, expression: Option<&Expr>) -> Cost {
        expression.map_or(Cost::free(), |it| self.expression(it))
    }

    /// The parts of a call or an operator. A step that is passed on costs nothing by itself.
    fn in_order<'e>(self, parts: impl IntoIterator<Item = &'e Expr>) -> Cost {
        let parts = parts.into_iter().filter(|it| !self.is_step(it));
        parts.fold(Cost::free(), |cost, it| cost.then(self.expression(it)))
    }

    fn expression(self, expression: &Expr) -> Cost {
        match expression {
            Expr::Block(block) => self.statements(&block.block.stmts),
            Expr::If(branch) => {
                let otherwise = self.optional(branch.else_branch.as_ref().map(|it| &*it.1));
                let branches = self.statements(&branch.then_branch.stmts).or(otherwise);
                self.expression(&branch.cond).then(branches)
            }
            Expr::Match(choice) => {
                let guards = choice
                    .arms
                    .iter()
                    .filter_map(|it| Some(&*it.guard.as_ref()?.1));
                let arms = choice.arms.iter().map(|arm| self.expression(&arm.body));
                let tests = self.expression(&choice.expr).then(self.in_order(guards));
                tests.then(arms.fold(Cost::default(), Cost::or))
            }
            Expr::Return(exit) => Cost {
                value: Outcomes::default(),
                returned: self.optional(exit.expr.as_deref()).as_body(),
            },
            Expr::Try(attempt) => {
                let mut cost = self.expression(&attempt.expr);
                cost.returned.failure = either(cost.returned.failure, cost.value.failure);
                cost.value = Outcomes::any(cost.value.success);
                cost
            }
            Expr::ForLoop(each) => {
                let body = self.repeated(self.statements(&each.body.stmts), &each.expr);
                self.expression(&each.expr).then(body)
            }
            Expr::While(each) => {
                let body = self
                    .expression(&each.cond)
                    .then(self.statements(&each.body.stmts));
                self.repeated(body, &each.cond)
            }
            Expr::Loop(each) => self.repeated(self.statements(&each.body.stmts), each),
            Expr::Closure(closure) => {
                self.repeated(Cost::of(self.expression(&closure.body).as_body()), closure)
            }
            Expr::Call(call) => self.path_call(call, expression),
            Expr::MethodCall(call) => self.method_call(call, expression),
            Expr::Path(path) if path.path.is_ident("None") => Cost::of(Outcomes {
                success: None,
                failure: NOTHING,
            }),
            Expr::Field(field) if self.is_step(&field.base) => Cost::free(),
            Expr::Path(_) | Expr::Macro(_) | Expr::Async(_) | Expr::Unsafe(_) => {
                self.opaque(expression)
            }
            _ => {
                let mut children = Children::default();
                syn::visit::visit_expr(&mut children, expression);
                let costs = children.0.into_iter().map(|it| self.expression(it));
                costs.fold(Cost::free(), Cost::then).then(Cost::free())
            }
        }
    }

    fn repeated(self, body: Cost, head: &impl ToTokens) -> Cost {
        let once = body.as_body().most().unwrap_or_default();
        let times = if once == [0, 0] { 0 } else { self.times(head) };
        let all = Outcomes::any(Some(once.map(|entries| entries * times)));
        Cost {
            value: all,
            returned: body.returned.most().map_or_else(Outcomes::default, |_| all),
        }
    }

    fn times(self, head: &impl ToTokens) -> u64 {
        let (title, text) = (self.function.title(), head.to_token_stream().to_string());
        let unspaced = |text: &str| text.replace(' ', "");
        let mut repeats = self.repeats.iter();
        let known = repeats.find(|it| it.0 == title && unspaced(&text).contains(&unspaced(it.1)));
        known.map_or_else(|| self.refuse("a repeat without a bound", head), |it| it.2)
    }

    fn path_call(self, call: &syn::ExprCall, whole: &Expr) -> Cost {
        let arguments = self.in_order([&*call.func]).then(self.in_order(&call.args));
        let path = words(&call.func);
        let (success, failure) = match path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [.., name] if call.args.iter().any(|it| self.is_step(it)) => {
                let named = path.iter().rev().nth(1).filter(|it| *it != "Self");
                let named = named.filter(|it| it.starts_with(char::is_uppercase));
                let owner = |owner: &str| named.is_none_or(|it| it == owner);
                return arguments.then(self.call_named(name, owner, whole));
            }
            ["Some" | "Ok"] => (NOTHING, None),
            ["Err"] => (None, NOTHING),
            _ => (NOTHING, NOTHING),
        };
        arguments.then(Cost::of(Outcomes { success, failure }))
    }

    fn method_call(self, call: &ExprMethodCall, whole: &Expr) -> Cost {
        let name = call.method.to_string();
        if name == "or_else"
            && let Some(Expr::Closure(fallback)) = call.args.first()
        {
            // The fallback runs once, and only after a failure, which has usually logged little.
            let mut cost = self.expression(&call.receiver);
            let fallback = self.expression(&fallback.body).as_body();
            cost.value = Outcomes {
                success: either(
                    cost.value.success,
                    both(cost.value.failure, fallback.success),
                ),
                failure: both(cost.value.failure, fallback.failure),
            };
            return cost;
        }
        let parts = self.in_order(std::iter::once(&*call.receiver).chain(&call.args));
        parts.then(if self.is_step(&call.receiver) {
            self.call_named(&name, |owner| owner == "Step", whole)
        } else if call.args.iter().any(|it| self.is_step(it)) {
            self.call_named(&name, |owner| owner != "Step", whole)
        } else {
            Cost::free()
        })
    }
}
