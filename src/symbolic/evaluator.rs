//! Values of expressions at many points, in f64.

use rustc_hash::FxHashMap;

use super::quadrature::KnownIntegral;
use super::{Binary, Expr, Graph, Joined, Lookup, Node, Unary};

/// Points taken through the tape at once: enough to hide the dispatch, few enough to stay in cache.
const BLOCK: usize = 256;

/// A straight-line tape that no longer needs its graph.
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluator {
    leaves: Vec<Node>,
    /// The leaves that are integrals of known functions, by their index.
    integrals: Vec<(usize, KnownIntegral)>,
    /// Each instruction with the register that it writes, which is never one that it reads.
    tape: Vec<(usize, Instruction)>,
    registers: usize,
    outputs: Vec<usize>,
    /// Each with the registers of its arguments.
    lookups: Vec<(Lookup, Vec<usize>)>,
}

/// Operands are registers.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Instruction {
    Constant(f64),
    Leaf(usize),
    Add(usize, usize),
    Sub(usize, usize),
    Mul(usize, usize),
    Div(usize, usize),
    Neg(usize),
    Powi(usize, i32),
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
    Select(usize, usize, usize),
    Lookup(usize),
}

impl Evaluator {
    pub fn new(graph: &Graph, roots: &[Expr]) -> Self {
        let order = schedule(graph, roots);
        let operands = |e| {
            graph
                .node(e)
                .operands()
                .filter(move |_| graph.value(e).is_none())
        };
        // A root has one reader more than the tape holds, so its register is never reused.
        let mut readers: FxHashMap<Expr, usize> = FxHashMap::default();
        for e in order
            .iter()
            .flat_map(|&e| operands(e))
            .chain(roots.iter().copied())
        {
            *readers.entry(e).or_default() += 1;
        }

        let (mut leaves, mut tape, mut registers) = (Vec::new(), Vec::new(), 0);
        let mut place: FxHashMap<Expr, usize> = FxHashMap::default();
        let (mut free, mut lookups, mut integrals) = (Vec::new(), Vec::new(), Vec::new());
        for e in order {
            let instruction = match (graph.value(e), graph.node(e)) {
                (Some(value), _) => Instruction::Constant(value),
                (_, Node::Add(a, b)) => Instruction::Add(place[a], place[b]),
                (_, Node::Sub(a, b)) => Instruction::Sub(place[a], place[b]),
                (_, Node::Mul(a, b)) => Instruction::Mul(place[a], place[b]),
                (_, Node::Div(a, b)) => Instruction::Div(place[a], place[b]),
                (_, Node::Neg(a)) => Instruction::Neg(place[a]),
                (_, Node::Powi(a, n)) => Instruction::Powi(place[a], *n),
                (_, Node::Unary(op, a)) => Instruction::Unary(*op, place[a]),
                (_, Node::Binary(op, a, b)) => Instruction::Binary(*op, place[a], place[b]),
                (_, Node::Select(c, a, b)) => Instruction::Select(place[c], place[a], place[b]),
                (_, Node::Table(lookup)) => {
                    let arguments = lookup.arguments.iter().map(|a| place[a]).collect();
                    lookups.push(((**lookup).clone(), arguments));
                    Instruction::Lookup(lookups.len() - 1)
                }
                (_, leaf) => {
                    if let (&Node::Joined(index), Some(Joined::Integral(integral))) =
                        (leaf, graph.joined(e))
                        && let (false, free) = graph.dependence(index)
                    {
                        integrals.push((leaves.len(), KnownIntegral::new(graph, integral, free)));
                    }
                    leaves.push(leaf.clone());
                    Instruction::Leaf(leaves.len() - 1)
                }
            };
            let register = free.pop().unwrap_or(registers);
            registers = registers.max(register + 1);
            place.insert(e, register);
            tape.push((register, instruction));
            for operand in operands(e) {
                let left = readers.entry(operand).or_default();
                *left -= 1;
                if *left == 0 {
                    free.push(place[&operand]);
                }
            }
        }
        let outputs = roots.iter().map(|root| place[root]).collect();
        Self {
            leaves,
            integrals,
            tape,
            registers,
            outputs,
            lookups,
        }
    }

    /// One column of `count` values for each root. `column` is asked once for each leaf; a leaf is
    /// NaN past the end of its column.
    pub fn run<'a>(
        &self,
        count: usize,
        mut column: impl FnMut(&Node) -> &'a [f64],
    ) -> Vec<Vec<f64>> {
        self.run_columns(count, &mut column)
    }

    /// Not generic, since it calls itself for the integrands.
    pub(super) fn run_columns<'a>(
        &self,
        count: usize,
        column: &mut dyn FnMut(&Node) -> &'a [f64],
    ) -> Vec<Vec<f64>> {
        let mut sums = Vec::new();
        for (leaf, integral) in &self.integrals {
            let free: Vec<&[f64]> = integral.free.iter().map(&mut *column).collect();
            sums.push((*leaf, integral.run(count, &free)));
        }
        let mut columns: Vec<&[f64]> = self.leaves.iter().map(column).collect();
        sums.iter().for_each(|(leaf, sums)| columns[*leaf] = sums);
        let mut results: Vec<Vec<f64>> = self
            .outputs
            .iter()
            .map(|_| Vec::with_capacity(count))
            .collect();
        let mut registers = vec![Vec::new(); self.registers];
        for start in (0..count).step_by(BLOCK) {
            let length = BLOCK.min(count - start);
            for &(target, instruction) in &self.tape {
                let mut out = std::mem::take(&mut registers[target]);
                out.clear();
                let read = |register: usize| registers[register].iter();
                let pairs = |a, b| read(a).zip(read(b));
                match instruction {
                    Instruction::Constant(value) => out.resize(length, value),
                    Instruction::Leaf(leaf) => {
                        let rest = columns[leaf].get(start..).unwrap_or_default();
                        out.extend_from_slice(&rest[..length.min(rest.len())]);
                        out.resize(length, f64::NAN);
                    }
                    Instruction::Add(a, b) => out.extend(pairs(a, b).map(|(a, b)| a + b)),
                    Instruction::Sub(a, b) => out.extend(pairs(a, b).map(|(a, b)| a - b)),
                    Instruction::Mul(a, b) => out.extend(pairs(a, b).map(|(a, b)| a * b)),
                    Instruction::Div(a, b) => out.extend(pairs(a, b).map(|(a, b)| a / b)),
                    Instruction::Neg(a) => out.extend(read(a).map(|a| -a)),
                    Instruction::Powi(a, 2) => out.extend(read(a).map(|a| a * a)),
                    Instruction::Powi(a, n) => out.extend(read(a).map(|a| a.powi(n))),
                    Instruction::Unary(op, a) => out.extend(read(a).map(|&a| op.eval(a))),
                    Instruction::Binary(op, a, b) => {
                        out.extend(pairs(a, b).map(|(&a, &b)| op.eval(a, b)))
                    }
                    Instruction::Select(c, a, b) => out.extend(
                        read(c)
                            .zip(pairs(a, b))
                            .map(|(&c, (&a, &b))| if c != 0.0 { a } else { b }),
                    ),
                    Instruction::Lookup(index) => {
                        let (lookup, arguments) = &self.lookups[index];
                        let arguments = arguments.iter().map(|&a| read(a).as_slice());
                        lookup.evaluate(&arguments.collect::<Vec<_>>(), &mut out);
                    }
                }
                registers[target] = out;
            }
            for (result, &register) in results.iter_mut().zip(&self.outputs) {
                result.extend_from_slice(&registers[register]);
            }
        }
        results
    }
}

/// Operands before their readers, depth first, so that a long sum holds few values at a time.
fn schedule(graph: &Graph, roots: &[Expr]) -> Vec<Expr> {
    let mut seen = rustc_hash::FxHashSet::default();
    let mut order = Vec::new();
    let mut stack: Vec<(Expr, bool)> = roots.iter().rev().map(|&root| (root, false)).collect();
    while let Some((e, ready)) = stack.pop() {
        if ready {
            order.push(e);
        } else if seen.insert(e) {
            stack.push((e, true));
            if graph.value(e).is_none() {
                stack.extend(
                    graph
                        .node(e)
                        .operands()
                        .rev()
                        .map(|operand| (operand, false)),
                );
            }
        }
    }
    order
}
