//! Evaluates each `const`, `let` and `exact` after those that it reads.

use super::declarations::in_flag;
use super::mentions::Mentions;
use super::scope::{Definition, Id, Kind, Reads, Symbol};
use crate::problem::Checker;
use crate::problem::expr::lowering::Lowering;
use crate::problem::expr::value::{Rank, Value};
use crate::problem::fault::{Check, Fault, fail};

const MAX_CHAIN: usize = 4096;

impl Checker<'_> {
    /// Checks the definitions' names and dependencies. Each comes after all that it reads.
    pub fn order_definitions(&mut self) -> Vec<Id> {
        let mentions: Vec<Mentions> = (0..self.scope.symbols.len())
            .map(|id| self.mentions(id))
            .collect();
        let order = self.sort(&mentions);
        // The longest chain of `let`s that ends in each symbol.
        let mut chains = vec![0; mentions.len()];
        for &id in &order {
            let symbol = &self.scope.symbols[id];
            if symbol.definition.is_none() || !symbol.sound {
                continue;
            }
            let below = mentions[id].symbols.iter().map(|read| chains[read.0]).max();
            chains[id] =
                below.unwrap_or(0) + usize::from(matches!(symbol.kind, Kind::Let | Kind::Function));
            let reads = mentions[id].reads(&self.scope).and_then(|reads| {
                check_dependencies(symbol, &reads, chains[id])?;
                Ok(reads)
            });
            if symbol.kind == Kind::Function {
                let callees = mentions[id].symbols.iter();
                self.scope.symbols[id].written_calls = callees
                    .map(|read| self.scope.symbols[read.0].written_calls)
                    .fold(1, usize::saturating_add);
            }
            if let Some(mut reads) = self.settle(id, reads) {
                // An exact solution reads the true values of unknowns.
                reads
                    .field
                    .take_if(|_| self.scope.symbols[id].kind == Kind::Exact);
                self.scope.symbols[id].reads = reads;
            }
        }
        order
    }

    pub fn evaluate_constants(&mut self, order: &[Id]) {
        self.evaluate(order, |reads| reads.variable.is_none());
    }

    pub fn evaluate_variables(&mut self, order: &[Id]) {
        self.evaluate(order, |reads| reads.variable.is_some());
    }

    fn mentions(&mut self, id: Id) -> Mentions {
        let Some(Definition {
            parameters, body, ..
        }) = self.scope.symbols[id].definition.as_deref()
        else {
            return Mentions::default();
        };
        if self.scope.symbols[id].kind == Kind::Shape {
            return Mentions::of_shape(&self.scope, body);
        }
        let mentions = Mentions::of(&self.scope, parameters, body);
        self.settle(id, mentions).unwrap_or_default()
    }

    /// Records a fault of a definition, which is unsound from then on.
    fn settle<T>(&mut self, id: Id, result: Check<T>) -> Option<T> {
        let symbol = &mut self.scope.symbols[id];
        symbol.sound &= result.is_ok();
        let flag = symbol
            .definition
            .as_ref()
            .and_then(|definition| definition.flag.as_ref());
        self.faults
            .keep(result.map_err(|fault| match (fault, flag) {
                (Fault::New(error), Some(flag)) => in_flag(flag, *error).into(),
                (fault, _) => fault,
            }))
    }

    /// A depth-first search that keeps its own stack, and reports the cycles that it meets.
    fn sort(&mut self, mentions: &[Mentions]) -> Vec<Id> {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            Never,
            /// At this position of the path.
            Open(usize),
            Done,
        }
        let mut visits = vec![Visit::Never; mentions.len()];
        let mut order = Vec::new();
        for root in 0..mentions.len() {
            if visits[root] != Visit::Never {
                continue;
            }
            visits[root] = Visit::Open(0);
            let mut path = vec![(root, mentions[root].symbols.iter())];
            while let Some((id, reads)) = path.last_mut() {
                let Some(&(next, _)) = reads.next() else {
                    visits[*id] = Visit::Done;
                    order.push(*id);
                    path.pop();
                    continue;
                };
                match visits[next] {
                    Visit::Never => {
                        visits[next] = Visit::Open(path.len());
                        path.push((next, mentions[next].symbols.iter()));
                    }
                    Visit::Open(start) => {
                        let cycle = path[start..].iter().map(|step| step.0);
                        // Report only one of the cycles through a definition.
                        if cycle.clone().rev().all(|id| self.scope.symbols[id].sound) {
                            self.report_cycle(cycle.collect());
                        }
                    }
                    Visit::Done => {}
                }
            }
        }
        order
    }

    fn report_cycle(&mut self, mut cycle: Vec<Id>) {
        const SHOWN: usize = 8;
        let symbols = &mut self.scope.symbols;
        for &id in &cycle {
            symbols[id].sound = false;
        }
        let first = (0..cycle.len()).min_by_key(|&i| symbols[cycle[i]].name.span);
        cycle.rotate_left(first.unwrap_or(0));
        let name = &symbols[cycle[0]].name;
        let mut route: Vec<&str> = cycle
            .iter()
            .take(SHOWN)
            .map(|&id| symbols[id].name.text.as_str())
            .collect();
        route.extend((cycle.len() > SHOWN).then_some("..."));
        route.push(&name.text);
        let message = format!(
            "`{}` is defined in terms of itself: {}",
            name.text,
            route.join(" -> ")
        );
        let help = "give one of these a value that does not depend on the others";
        self.faults.add(fail("cycle", name.span, message, help));
    }

    fn evaluate(&mut self, order: &[Id], due: fn(&Reads) -> bool) {
        for &id in order {
            let symbol = &self.scope.symbols[id];
            if let Some(definition) = &symbol.definition
                && symbol.sound
                && !matches!(symbol.kind, Kind::Function | Kind::Shape)
                && due(&symbol.reads)
            {
                let lowering = Lowering::new(&mut self.graph, &self.scope);
                let value = lowering.and_then(|lowering| value_of(lowering, symbol, definition));
                let value = match (symbol.kind, definition.body.span) {
                    (Kind::Exact, span) => value.and_then(|value| self.at_true_values(value, span)),
                    _ => value,
                };
                self.scope.symbols[id].value = self.settle(id, value);
            }
        }
    }
}

fn value_of<'a>(
    mut lowering: Lowering<'a>,
    symbol: &Symbol,
    definition: &'a Definition,
) -> Check<Value> {
    if symbol.kind == Kind::Exact {
        return lowering.numeric(&definition.body);
    }
    let value = lowering.value(&definition.body)?;
    if symbol.kind != Kind::Const || value.rank == Rank::Condition {
        return Ok(value);
    }
    // A constant keeps its name for `explain`.
    let named = value
        .components(&symbol.name.text)
        .into_iter()
        .map(|(name, part)| {
            let number = lowering.graph.value(part);
            number.map_or(part, |number| lowering.graph.named(name, number))
        });
    let value = Value::new(value.rank, named);
    lowering.check_size(0, definition.body.span)?;
    Ok(value)
}

fn check_dependencies(symbol: &Symbol, reads: &Reads, chain: usize) -> Check<()> {
    let name = &symbol.name.text;
    if chain > MAX_CHAIN {
        let message = format!("`{name}` ends a chain of {chain} `let`s; the limit is {MAX_CHAIN}");
        return fail(
            "limit",
            symbol.name.span,
            message,
            "merge some of them, or use `sum`",
        );
    }
    match (symbol.kind, reads) {
        (
            Kind::Const,
            Reads {
                variable: Some(read),
                ..
            },
        ) => {
            let message = format!(
                "the constant `{name}` depends on `{}`, which varies",
                read.text
            );
            fail(
                "not-constant",
                read.span,
                message,
                format!("declare it with `let {name} = ...`"),
            )
        }
        (
            Kind::Exact,
            Reads {
                function: Some(read),
                ..
            },
        ) => {
            let message = format!(
                "an exact solution must be known, but `{}` depends on a field",
                read.text
            );
            fail(
                "not-known",
                read.span,
                message,
                "for another field's exact solution, write `exact(v)`",
            )
        }
        (
            Kind::Exact,
            Reads {
                normal: Some(read), ..
            },
        ) => {
            let message = format!(
                "`{}` needs the normal, which exists only on a boundary",
                read.text
            );
            fail(
                "normal",
                read.span,
                message,
                "write the solution in the coordinates alone",
            )
        }
        _ => Ok(()),
    }
}
