//! A compiled forward pass as nodes: its known rows, its products and its kernels.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::builder::{Builder, Kind};
use super::value::Value;
use super::{functions, piecewise};
use crate::compile::{
    Ansatz, Compiler, Dense, INPUT, Instruction, Kernel, OUTPUT, OnPatches, Operand, Pass, Slice,
    Step,
};
use crate::diagnostic::{Diagnostic, Result};
use crate::network::patches::Patches;
use crate::problem::Problem;
use crate::symbolic::{Binary, Evaluator, Expr, Graph, Lookup, Node};

/// One row for each expression, from one row for each coordinate.
pub fn on_networks<'a>(
    (problem, expressions): (&Problem, &[Expr]),
    ansatz: &Ansatz,
    weights: &[f64],
    coordinates: &[Value<'a>],
) -> Result<Vec<Value<'a>>> {
    let mut compiler = Compiler::new(problem, ansatz);
    let index = compiler.pass(expressions, false)?;
    let pass = &compiler.program.passes[index];
    if !pass.joins.is_empty() {
        return Err(refused("a field that reads a value elsewhere"));
    }
    let rows = known(&compiler.graph, &compiler.known[index], coordinates)?;
    run(
        pass,
        (weights, &compiler.program.fixed),
        rows,
        coordinates[0],
    )
}

/// The same for a model on patches.
pub fn on_patches<'a>(
    (problem, expressions): (&Problem, &[Expr]),
    ansatz: &Ansatz,
    patches: &Patches,
    weights: &[f64],
    coordinates: &[Value<'a>],
) -> Result<Vec<Value<'a>>> {
    let (compiled, like) = (OnPatches::new(problem, ansatz, expressions), coordinates[0]);
    let mut rows = known(&compiled.graph, &compiled.known, coordinates)?;
    for (field, derivatives) in &compiled.reads {
        rows.extend(super::patches::read(
            patches,
            weights,
            *field,
            derivatives,
            coordinates,
        )?);
    }
    rows.extend(
        compiled
            .unknowns
            .iter()
            .map(|index| like.builder.number(weights[patches.size + index])),
    );
    run(&compiled.pass, (&[], &[]), rows, like)
}

/// The outputs of a pass, from the rows of its input.
fn run<'a>(
    pass: &Pass,
    (weights, fixed): (&[f64], &[f64]),
    input: Vec<Value<'a>>,
    like: Value<'a>,
) -> Result<Vec<Value<'a>>> {
    let written = vec![Vec::new(); pass.arrays.len()];
    let mut arrays = Arrays {
        like,
        weights,
        fixed,
        written,
    };
    for (first, row) in input.into_iter().enumerate() {
        arrays.written[INPUT].push((first..first + 1, row));
    }
    for step in &pass.forward {
        match step {
            Step::Kernel(kernel) => arrays.kernel(kernel)?,
            Step::Product(dense) => arrays.product(dense),
            _ => unreachable!("forward steps are kernels and products"),
        }
    }
    Ok((0..pass.outputs())
        .map(|row| arrays.read(OUTPUT, row..row + 1))
        .collect())
}

struct Arrays<'a, 'w> {
    /// Any row, for the number of points.
    like: Value<'a>,
    weights: &'w [f64],
    fixed: &'w [f64],
    /// For each array, its stretches of rows. One row or a number may stand for a whole stretch.
    written: Vec<Vec<(Range<usize>, Value<'a>)>>,
}

impl<'a> Arrays<'a, '_> {
    fn read(&self, array: usize, rows: Range<usize>) -> Value<'a> {
        let builder = self.like.builder;
        let mut parts = Vec::new();
        for (own, value) in &self.written[array] {
            let (start, end) = (own.start.max(rows.start), own.end.min(rows.end));
            if start >= end {
                continue;
            }
            let part = if value.rows() <= 1 || end - start == own.len() {
                value.spread(end - start, self.like)
            } else {
                let [from, to] = [start, end].map(|row| builder.indices(&[row - own.start]));
                let axes = builder.indices(&[0]);
                builder.node("Slice", &[*value, from, to, axes], Kind::Real, end - start)
            };
            parts.push((start, part));
        }
        parts.sort_by_key(|&(start, _)| start);
        let parts: Vec<Value> = parts.into_iter().map(|(_, part)| part).collect();
        match parts[..] {
            [whole] => whole,
            _ => builder.node("Concat", &parts, Kind::Real, rows.len()),
        }
    }

    fn rows(&self, slice: Slice, count: usize) -> Value<'a> {
        self.read(slice.array, slice.first..slice.first + count)
    }

    /// By `Gemm`: ONNX Runtime folds a factor beside a `MatMul` into it, rounded to f32. The bias
    /// stays outside, or older versions fuse `Gemm` and `Tanh` into an operator that lacks double.
    fn product(&mut self, dense: &Dense) {
        let (builder, matrix) = (self.like.builder, dense.matrix);
        let all = if matrix.fixed {
            self.fixed
        } else {
            self.weights
        };
        let rows = all[matrix.offset..]
            .chunks(matrix.columns)
            .take(matrix.rows);
        let mut bias = dense.bias;
        for link in &dense.links {
            let width = link.columns.len();
            let entries = rows.clone().flat_map(|row| &row[link.columns.clone()]);
            let entries: Vec<f64> = entries.copied().collect();
            let operands = [
                builder.constant(Kind::Real, &[matrix.rows, width], &entries),
                self.rows(link.inner, width),
            ];
            let mut outer = builder.node("Gemm", &operands, Kind::Real, matrix.rows);
            if let Some(first) = bias.take() {
                let entries = &self.weights[first..][..matrix.rows];
                outer = outer + builder.constant(Kind::Real, &[matrix.rows, 1], entries);
            }
            self.written[link.outer].push((0..matrix.rows, outer));
        }
    }

    fn kernel(&mut self, kernel: &Kernel) -> Result<()> {
        let builder = self.like.builder;
        let mut tape: Vec<Value> = Vec::new();
        for &instruction in &kernel.tape {
            tape.push(match instruction {
                Instruction::Load(Operand::Rows(slice)) => self.rows(slice, kernel.rows),
                Instruction::Load(Operand::Row(slice)) => self.rows(slice, 1),
                Instruction::Load(Operand::Weight(index)) => builder.number(self.weights[index]),
                Instruction::Number(number) => builder.number(number),
                Instruction::Add(a, b) => tape[a] + tape[b],
                Instruction::Sub(a, b) => tape[a] - tape[b],
                Instruction::Mul(a, b) => tape[a] * tape[b],
                Instruction::Div(a, b) => tape[a] / tape[b],
                Instruction::Neg(a) => -tape[a],
                Instruction::Unary(function, a) => functions::unary(function, tape[a]),
                Instruction::Binary(function, a, b) => binary(function, tape[a], tape[b])?,
                Instruction::Select(c, a, b) => tape[c].equals(0.0).select(tape[b], tape[a]),
            });
        }
        for &(place, Slice { array, first }) in &kernel.stores {
            self.written[array].push((first..first + kernel.rows, tape[place]));
        }
        Ok(())
    }
}

/// Expressions that depend on nothing trained.
pub fn known<'a>(
    graph: &Graph,
    roots: &[Expr],
    coordinates: &[Value<'a>],
) -> Result<Vec<Value<'a>>> {
    let builder = coordinates[0].builder;
    let mut made: FxHashMap<Expr, Value> = FxHashMap::default();
    let of = |made: &FxHashMap<Expr, Value<'a>>, e: Expr| {
        (graph.value(e)).map_or_else(|| made[&e], |number| builder.number(number))
    };
    for e in graph.reachable_through(roots, |e| graph.value(e).is_none()) {
        let of = |e| of(&made, e);
        let value = match *graph.node(e) {
            Node::Coordinate(axis) => coordinates[axis],
            Node::Add(a, b) => of(a) + of(b),
            Node::Sub(a, b) => of(a) - of(b),
            Node::Mul(a, b) => of(a) * of(b),
            Node::Div(a, b) => of(a) / of(b),
            Node::Neg(a) => -of(a),
            Node::Powi(a, 2) => of(a) * of(a),
            Node::Powi(a, exponent) => of(a).pow(f64::from(exponent)),
            Node::Unary(function, a) => functions::unary(function, of(a)),
            Node::Binary(function, a, b) => binary(function, of(a), of(b))?,
            Node::Select(c, a, b) => of(c).equals(0.0).select(of(b), of(a)),
            Node::Table(ref lookup) => {
                let arguments: Vec<Value> = lookup.arguments.iter().map(|&a| of(a)).collect();
                table(builder, lookup, &arguments)?
            }
            Node::Joined(_) => integral(builder, graph, e)?,
            _ => return Err(refused("a field that reads the boundary's normal")),
        };
        made.insert(e, value);
    }
    Ok(roots.iter().map(|&root| of(&made, root)).collect())
}

fn binary<'a>(function: Binary, a: Value<'a>, b: Value<'a>) -> Result<Value<'a>> {
    functions::binary(function, a, b)
        .ok_or_else(|| refused(&format!("`{}` of an order that varies", function.name())))
}

fn table<'a>(builder: &'a Builder, lookup: &Lookup, arguments: &[Value<'a>]) -> Result<Value<'a>> {
    let numbers: Option<Vec<f64>> = arguments.iter().map(|a| a.number()).collect();
    if let Some(point) = numbers {
        let mut value = Vec::new();
        lookup.evaluate(&point.chunks(1).collect::<Vec<_>>(), &mut value);
        return Ok(builder.number(value.pop().unwrap_or(f64::NAN)));
    }
    let Some(spline) = lookup.table.spline() else {
        let name = lookup.table.name();
        return Err(
            refused(&format!("the table `{name}`, whose points are scattered"))
                .help("give it on a full grid, or keep it out of `ansatz` and `hard` conditions"),
        );
    };
    Ok(piecewise::spline(&spline, arguments, &lookup.orders()))
}

/// An integral is refined at each point until it settles, which no fixed graph can repeat.
fn integral<'a>(builder: &'a Builder, graph: &Graph, e: Expr) -> Result<Value<'a>> {
    let mut varies = false;
    let value = Evaluator::new(graph, &[e]).run(1, |leaf| {
        varies |= !matches!(leaf, Node::Joined(_));
        &[]
    });
    if varies {
        return Err(refused("an integral that varies with the coordinates")
            .at(graph.span_of(e))
            .help("write it in closed form, or as a `table`"));
    }
    Ok(builder.number(value[0][0]))
}

fn refused(what: &str) -> Diagnostic {
    Diagnostic::error("export", format!("an ONNX model cannot hold {what}"))
}
