//! A pass under construction: its arrays, and forward steps that still hold expressions.

use rustc_hash::FxHashMap;

use super::program::{Array, Dense, INPUT, Instruction, Kernel, Operand, Slice};
use crate::symbolic::{Expr, Graph, Node};

pub enum PendingStep {
    Kernel {
        rows: usize,
        stores: Vec<(Expr, Slice)>,
    },
    Product(Dense),
}

/// Kernel expressions read their operands through `Node::Input` leaves.
pub struct Builder {
    pub arrays: Vec<usize>,
    pub drafts: Vec<PendingStep>,
    /// The expressions of the first rows of `INPUT`.
    pub known: Vec<Expr>,
    known_rows: FxHashMap<Expr, usize>,
    operands: Vec<Operand>,
    leaves: FxHashMap<Operand, usize>,
}

impl Builder {
    pub fn new(outputs: usize, joins: usize) -> Self {
        Self {
            arrays: vec![0, outputs, outputs, joins],
            drafts: Vec::new(),
            known: Vec::new(),
            known_rows: FxHashMap::default(),
            operands: Vec::new(),
            leaves: FxHashMap::default(),
        }
    }

    pub fn array(&mut self, rows: usize) -> Array {
        self.arrays.push(rows);
        self.arrays.len() - 1
    }

    pub fn load(&mut self, graph: &mut Graph, operand: Operand) -> Expr {
        let index = *self.leaves.entry(operand).or_insert(self.operands.len());
        if index == self.operands.len() {
            self.operands.push(operand);
        }
        graph.input(index)
    }

    pub fn operand(&self, graph: &Graph, e: Expr) -> Option<Operand> {
        match *graph.node(e) {
            Node::Input(index) => Some(self.operands[index]),
            _ => None,
        }
    }

    /// What a kernel reads for an expression that depends on nothing trained.
    pub fn load_known(&mut self, graph: &mut Graph, e: Expr) -> Expr {
        if graph.value(e).is_some() {
            return e;
        }
        let first = self
            .known_rows
            .get(&e)
            .copied()
            .unwrap_or_else(|| self.known_rows(&[e]).first);
        self.load(
            graph,
            Operand::Row(Slice {
                array: INPUT,
                first,
            }),
        )
    }

    /// Adds neighbouring rows to `INPUT`.
    pub fn known_rows(&mut self, rows: &[Expr]) -> Slice {
        let first = self.known.len();
        self.known.extend(rows);
        self.known_rows.extend(rows.iter().copied().zip(first..));
        Slice {
            array: INPUT,
            first,
        }
    }

    /// Makes a tape. What `stored` holds is loaded rather than computed.
    pub fn kernel(
        &self,
        graph: &Graph,
        rows: usize,
        stores: &[(Expr, Slice)],
        stored: &FxHashMap<Expr, Slice>,
    ) -> Kernel {
        let mut tape = Vec::new();
        let mut place: FxHashMap<Expr, usize> = FxHashMap::default();
        // Depth first, so that a value is used soon after it is made and few are live at once.
        let mut stack: Vec<Expr> = stores.iter().rev().map(|&(e, _)| e).collect();
        while let Some(e) = stack.pop() {
            if place.contains_key(&e) {
                continue;
            }
            let instruction = if let Some(value) = graph.value(e) {
                Instruction::Number(value)
            } else if let Some(&slice) = stored.get(&e) {
                Instruction::Load(Operand::Rows(slice))
            } else {
                let mut missing: Vec<Expr> = graph.children(e).into_iter().collect();
                missing.retain(|child| !place.contains_key(child));
                if !missing.is_empty() {
                    stack.push(e);
                    stack.extend(missing.iter().rev());
                    continue;
                }
                match *graph.node(e) {
                    Node::Input(index) => Instruction::Load(self.operands[index]),
                    Node::Add(a, b) => Instruction::Add(place[&a], place[&b]),
                    Node::Sub(a, b) => Instruction::Sub(place[&a], place[&b]),
                    Node::Mul(a, b) => Instruction::Mul(place[&a], place[&b]),
                    Node::Div(a, b) => Instruction::Div(place[&a], place[&b]),
                    Node::Neg(a) => Instruction::Neg(place[&a]),
                    Node::Powi(a, exponent) => whole_power(&mut tape, place[&a], exponent),
                    Node::Unary(function, a) => Instruction::Unary(function, place[&a]),
                    Node::Binary(function, a, b) => {
                        Instruction::Binary(function, place[&a], place[&b])
                    }
                    Node::Select(c, a, b) => Instruction::Select(place[&c], place[&a], place[&b]),
                    ref node => unreachable!("{node:?} is known before a kernel runs"),
                }
            };
            place.insert(e, tape.len());
            tape.push(instruction);
        }
        Kernel {
            rows,
            tape,
            stores: stores.iter().map(|(e, slice)| (place[e], *slice)).collect(),
        }
    }
}

/// Repeated squaring. The last instruction is returned rather than pushed.
fn whole_power(tape: &mut Vec<Instruction>, base: usize, exponent: i32) -> Instruction {
    let mut push = |instruction| {
        tape.push(instruction);
        tape.len() - 1
    };
    let magnitude = exponent.unsigned_abs();
    let mut power = base;
    for bit in (0..magnitude.max(1).ilog2()).rev() {
        power = push(Instruction::Mul(power, power));
        if magnitude >> bit & 1 == 1 {
            power = push(Instruction::Mul(power, base));
        }
    }
    match exponent {
        0 => Instruction::Number(1.0),
        1 => Instruction::Mul(push(Instruction::Number(1.0)), base),
        ..0 => Instruction::Div(push(Instruction::Number(1.0)), power),
        _ => tape.pop().unwrap_or(Instruction::Number(1.0)),
    }
}
