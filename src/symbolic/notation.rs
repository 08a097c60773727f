//! What every printed form shares: a sum's terms and a product's factors, with their signs taken out.

use super::joined::FIRST_VARIABLE;
use super::{Expr, Graph, Node};

/// Terms or factors that are put in order at one time.
const MAX_SORTED: usize = 64;

/// `±over/under`. An empty list is 1.
#[derive(Default)]
pub struct Product {
    pub negative: bool,
    pub over: Vec<Factor>,
    pub under: Vec<Factor>,
}

impl Product {
    /// Takes out what the leading numbers have in common, as in 2/2 and 6/4.
    fn cancel(&mut self) {
        let (Some(&Factor::Number(over)), Some(&Factor::Number(under))) =
            (self.over.first(), self.under.first())
        else {
            return;
        };
        let is_whole = |value: f64| value.fract() == 0.0 && (1.0..1e15).contains(&value);
        let (mut common, mut rest) = (over, under);
        if !(is_whole(over) && is_whole(under) || over == under && over.is_normal()) {
            return;
        }
        while rest > 0.0 {
            (common, rest) = (rest, common % rest);
        }
        for (side, value) in [(&mut self.over, over), (&mut self.under, under)] {
            side.remove(0);
            scale(side, value / common);
        }
    }
}

#[derive(Clone, Copy)]
pub enum Factor {
    /// Never negative, and ahead of the other factors.
    Number(f64),
    Other(Expr),
}

impl Graph {
    /// The terms of a sum, and whether each is subtracted. They go by the first input that they
    /// hold, so that R reads in the order of Φ. Those that hold none come last, in their written order.
    /// The first one that is added moves to the front, which spares a leading minus.
    pub fn terms(&self, e: Expr) -> Vec<(Expr, bool)> {
        let mut terms = Vec::new();
        let mut pending = vec![(e, false)];
        while let Some((e, minus)) = pending.pop() {
            let open = !minus && terms.len() + pending.len() < MAX_SORTED;
            match *self.node(e) {
                Node::Add(a, b) if open => pending.extend([(b, false), (a, false)]),
                Node::Sub(a, b) if open => pending.extend([(b, true), (a, false)]),
                _ => terms.push((e, minus)),
            }
        }
        terms.sort_by_key(|&(term, _)| self.first_input(term));
        let added = |&(term, minus): &(Expr, bool)| minus == self.factors(term).negative;
        if let Some(first) = terms.iter().position(added) {
            terms[..=first].rotate_right(1);
        }
        terms
    }

    /// `e` as a product. Anything else is its only factor.
    pub fn factors(&self, e: Expr) -> Product {
        let mut product = Product::default();
        let (mut pending, mut opened) = (vec![(e, false)], 0);
        while let Some((e, below)) = pending.pop() {
            let side = match below {
                true => &mut product.under,
                false => &mut product.over,
            };
            opened += 1;
            let open = opened < MAX_SORTED;
            match *self.node(e) {
                Node::Number(value) => {
                    product.negative ^= value < 0.0;
                    scale(side, value.abs());
                }
                Node::Neg(a) if open => {
                    product.negative ^= true;
                    pending.push((a, below));
                }
                Node::Mul(a, b) if open => pending.extend([(b, below), (a, below)]),
                Node::Div(a, b) if open && !below => pending.extend([(b, true), (a, false)]),
                _ => side.push(Factor::Other(e)),
            }
        }
        product.cancel();
        product
    }

    /// The name of a coordinate that is a variable of integration.
    pub fn variable_name(&self, coordinate: usize) -> Option<String> {
        Some(self.joins.variables[coordinate.checked_sub(FIRST_VARIABLE)?].clone())
    }
}

/// Numbers are merged only where that adds no digits from rounding.
fn scale(factors: &mut Vec<Factor>, by: f64) {
    let whole = |value: f64| value.fract() == 0.0 && value < 1e6;
    match factors.first_mut() {
        _ if by == 1.0 => {}
        Some(Factor::Number(first)) if whole(*first) && whole(by) => *first *= by,
        _ => {
            let numbers = factors.partition_point(|factor| matches!(factor, Factor::Number(_)));
            factors.insert(numbers, Factor::Number(by));
        }
    }
}

/// How tightly a form binds, from loose to tight.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Negative,
    Product,
    Power,
    Atom,
}

/// Appends `text`. A minus sign takes the place of a plus sign before it.
pub fn append(out: &mut String, text: &str) {
    if text == "-" && out.ends_with(" + ") {
        out.replace_range(out.len() - 3.., " - ");
    } else {
        out.push_str(text);
    }
}

/// The shortest digits that read back as the same number.
pub fn digits(value: f64) -> String {
    if value == 0.0 || (1e-4..1e9).contains(&value.abs()) {
        format!("{value}")
    } else {
        format!("{value:e}")
    }
}
