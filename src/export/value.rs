//! Arithmetic on the tensors of a graph, by the operators that ONNX Runtime has in double.
//!
//! An operation on numbers alone gives a number, so the graph never computes a constant.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::builder::{Builder, Kind};
use crate::settings::Precision;

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub builder: &'a Builder,
    pub form: Form,
}

#[derive(Clone, Copy)]
pub enum Form {
    /// It takes the kind of the tensor that it meets. As a flag, it is 0 or 1.
    Number(f64),
    /// Of `rows × points`, unless it is a constant.
    Tensor { id: usize, kind: Kind, rows: usize },
}

/// A value or a number.
pub trait Operand<'a>: Copy {
    fn beside(self, other: Value<'a>) -> Value<'a>;
}

impl<'a> Operand<'a> for Value<'a> {
    fn beside(self, _: Value<'a>) -> Value<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Value<'a>) -> Value<'a> {
        other.builder.number(self)
    }
}

impl<'a> Value<'a> {
    pub fn number(self) -> Option<f64> {
        match self.form {
            Form::Number(number) => Some(number),
            Form::Tensor { .. } => None,
        }
    }

    /// 0 for a number.
    pub fn rows(self) -> usize {
        match self.form {
            Form::Number(_) => 0,
            Form::Tensor { rows, .. } => rows,
        }
    }

    pub fn id(self) -> usize {
        match self.form {
            Form::Number(_) => self.tensor(Kind::Real).id(),
            Form::Tensor { id, .. } => id,
        }
    }

    fn kind(self) -> Option<Kind> {
        match self.form {
            Form::Number(_) => None,
            Form::Tensor { kind, .. } => Some(kind),
        }
    }

    fn tensor(self, kind: Kind) -> Self {
        let constant = |number| self.builder.constant(kind, &[], &[number]);
        self.number().map_or(self, constant)
    }

    /// The operator `op`, which is `fold` on numbers.
    pub fn map(self, op: &'static str, fold: impl Fn(f64) -> f64) -> Self {
        match self.form {
            Form::Number(number) => self.builder.number(fold(number)),
            Form::Tensor { kind, rows, .. } => self.builder.node(op, &[self], kind, rows),
        }
    }

    /// The same for two operands. The result has their kind, unless one is given.
    fn zip(
        self,
        op: &'static str,
        other: impl Operand<'a>,
        result: Option<Kind>,
        fold: fn(f64, f64) -> f64,
    ) -> Self {
        let other = other.beside(self);
        if let (Some(a), Some(b)) = (self.number(), other.number()) {
            return self.builder.number(fold(a, b));
        }
        let kind = self.kind().or(other.kind()).unwrap_or(Kind::Real);
        let (operands, rows) = (
            [self.tensor(kind), other.tensor(kind)],
            self.rows().max(other.rows()),
        );
        (self.builder).node(op, &operands, result.unwrap_or(kind), rows)
    }

    /// ONNX Runtime drops `x + 0` and `x · 1` from a graph, and tests those numbers in f32.
    fn passes_for(self, neutral: f32) -> bool {
        let passes = |number: f64| number as f32 == neutral && number != f64::from(neutral);
        self.builder.precision == Precision::F64 && self.number().is_some_and(passes)
    }

    fn plus(self, other: Self) -> Self {
        match (self.passes_for(0.0), other.passes_for(0.0)) {
            (true, false) => self - -other,
            (false, true) => other - -self,
            _ => self.zip("Add", other, None, f64::add),
        }
    }

    fn minus(self, other: Self) -> Self {
        match other.passes_for(0.0) && self.number().is_none() {
            true => -other - -self,
            false => self.zip("Sub", other, None, f64::sub),
        }
    }

    fn times(self, other: Self) -> Self {
        match (self.passes_for(1.0), other.passes_for(1.0)) {
            (true, false) => other.times(self),
            (false, true) if self.number().is_none() => self * (other / 2.0) * 2.0,
            _ => self.zip("Mul", other, None, f64::mul),
        }
    }

    fn over(self, other: Self) -> Self {
        match other.passes_for(1.0) && self.number().is_none() {
            true => self / (other + other) * 2.0,
            false => self.zip("Div", other, None, f64::div),
        }
    }

    pub fn pow(self, exponent: impl Operand<'a>) -> Self {
        self.zip("Pow", exponent, None, f64::powf)
    }

    pub fn abs(self) -> Self {
        self.map("Abs", f64::abs)
    }

    pub fn sqrt(self) -> Self {
        self.map("Sqrt", f64::sqrt)
    }

    pub fn exp(self) -> Self {
        self.map("Exp", f64::exp)
    }

    pub fn ln(self) -> Self {
        self.map("Log", f64::ln)
    }

    pub fn sin(self) -> Self {
        self.map("Sin", f64::sin)
    }

    pub fn tanh(self) -> Self {
        self.map("Tanh", f64::tanh)
    }

    pub fn round(self) -> Self {
        self.map("Round", f64::round_ties_even)
    }

    pub fn less(self, other: impl Operand<'a>) -> Self {
        self.zip("Less", other, Some(Kind::Flag), |a, b| f64::from(a < b))
    }

    pub fn at_most(self, other: impl Operand<'a>) -> Self {
        let fold = |a, b| f64::from(a <= b);
        self.zip("LessOrEqual", other, Some(Kind::Flag), fold)
    }

    pub fn equals(self, other: impl Operand<'a>) -> Self {
        self.zip("Equal", other, Some(Kind::Flag), |a, b| f64::from(a == b))
    }

    /// Of a flag.
    pub fn select(self, then: impl Operand<'a>, otherwise: impl Operand<'a>) -> Self {
        self.select_as(Kind::Real, then.beside(self), otherwise.beside(self))
    }

    pub fn select_as(self, kind: Kind, then: Self, otherwise: Self) -> Self {
        if let Some(flag) = self.number() {
            return if flag != 0.0 { then } else { otherwise };
        }
        let operands = [self, then.tensor(kind), otherwise.tensor(kind)];
        let rows = self.rows().max(then.rows()).max(otherwise.rows());
        self.builder.node("Where", &operands, kind, rows)
    }

    /// The entry of `table` at this index.
    pub fn pick(self, table: &ConstantArray<'a>) -> Self {
        match self.number() {
            Some(index) => self.builder.number(table.entries[index as usize]),
            None => (self.builder).node("Gather", &[table.tensor, self], Kind::Real, self.rows()),
        }
    }

    /// `rows` rows, with as many points as the row `like`.
    pub fn spread(self, rows: usize, like: Self) -> Self {
        let builder = self.builder;
        let expand = |value, shape, rows| builder.node("Expand", &[value, shape], Kind::Real, rows);
        let row = match self.rows() {
            0 => expand(self, builder.node("Shape", &[like], Kind::Index, 0), 1),
            _ => self,
        };
        match row.rows() == rows {
            true => row,
            false => expand(row, builder.indices(&[rows, 1]), rows),
        }
    }
}

/// Numbers that are read by their index.
pub struct ConstantArray<'a> {
    entries: Vec<f64>,
    tensor: Value<'a>,
}

impl<'a> ConstantArray<'a> {
    pub fn new(builder: &'a Builder, entries: Vec<f64>) -> Self {
        let tensor = builder.constant(Kind::Real, &[entries.len()], &entries);
        Self { entries, tensor }
    }
}

/// The number of `sorted` entries before the first that fails a comparison, by bisection.
pub fn partition_point<'a>(
    builder: &'a Builder,
    sorted: &[f64],
    passes: impl Fn(Value<'a>) -> Value<'a>,
) -> Value<'a> {
    let size = (sorted.len() + 1).next_power_of_two();
    // NaN fails every comparison.
    let mut padded = [&[f64::NAN], sorted].concat();
    padded.resize(size, f64::NAN);
    let (table, mut count) = (ConstantArray::new(builder, padded), builder.number(0.0));
    for bit in (0..size.ilog2()).rev() {
        let further = count + (1_usize << bit) as f64;
        count = passes(further.pick(&table)).select_as(Kind::Index, further, count);
    }
    count
}

impl Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map("Neg", f64::neg)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $own:ident),*) => {$(
        impl<'a, T: Operand<'a>> $operator<T> for Value<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.$own(other.beside(self))
            }
        }

        impl<'a> $operator<Value<'a>> for f64 {
            type Output = Value<'a>;

            fn $method(self, other: Value<'a>) -> Value<'a> {
                self.beside(other).$own(other)
            }
        }
    )*};
}

operators!(Add add plus, Sub sub minus, Mul mul times, Div div over);
