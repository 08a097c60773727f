//! `random_fourier`. Its formula, the order of its waves and its generator are part of the language.

use std::f64::consts::TAU;

use super::lowering::Lowering;
use super::value::Value;
use crate::diagnostic::{Diagnostic, Span};
use crate::problem::fault::{Check, fail};
use crate::problem::names::builtins::Function;
use crate::random::Random;
use crate::symbolic::Unary;
use crate::syntax::ast::{self, Argument, ArgumentKind};

const KEYS: [&str; 2] = ["seed", "modes"];
const DEFAULTS: [i64; 2] = [1, 4];
/// The most wave vectors that are looked at.
const MAX_LATTICE: f64 = 1e6;

/// The `seed` and the `modes`, where they are given.
pub fn settings(arguments: &[Argument]) -> Check<[Option<&ast::Expr>; 2]> {
    let usage = || Function::RandomFourier.usage("random_fourier");
    let mut given = [None; 2];
    for argument in arguments {
        let ArgumentKind::Named {
            name,
            index: None,
            value,
        } = &argument.kind
        else {
            let message = "`random_fourier` takes its arguments by name";
            return fail("arguments", argument.span, message, usage());
        };
        let Some(key) = KEYS.iter().position(|key| *key == name.text) else {
            let message = format!("`random_fourier` has no argument `{}`", name.text);
            let error = Diagnostic::error("arguments", message).at(name.span);
            return Err(error.help(usage()).suggest(&name.text, KEYS).into());
        };
        if given[key].replace(value).is_some() {
            let message = format!("`{}` is given twice", name.text);
            return fail("duplicate", name.span, message, usage());
        }
    }
    Ok(given)
}

impl<'a> Lowering<'a> {
    pub fn random_fourier(&mut self, arguments: &'a [Argument], span: Span) -> Check<Value> {
        let mut numbers = DEFAULTS;
        for (least, e) in settings(arguments)?.into_iter().enumerate() {
            let Some(e) = e else { continue };
            let key = format!("`{}`", KEYS[least]);
            numbers[least] = self.whole(e, &key)?;
            if numbers[least] < least as i64 {
                let message = format!("{key} cannot be {}", numbers[least]);
                return fail("value", e.span, message, format!("use {least} or more"));
            }
        }
        let ([seed, modes], axes) = (numbers, self.space("random_fourier", span)?);
        let lattice = (2.0 * modes as f64 + 1.0).powi(axes.len() as i32);
        if lattice > MAX_LATTICE {
            let message = format!(
                "{modes} modes in {} dimensions span {lattice:e} wave vectors; the limit is 1 million",
                axes.len()
            );
            return fail("limit", span, message, "use fewer `modes`");
        }
        let (lattice, side) = (lattice as i64, 2 * modes + 1);
        self.check_size(2 * lattice as usize, span)?;
        let mut random = Random::new(seed as u64);
        let mut waves = Vec::new();
        // In dictionary order, those after the origin have a positive first entry.
        for place in lattice / 2 + 1..lattice {
            let digits = (0..axes.len() as u32).rev();
            let k: Vec<i64> = digits
                .map(|digit| place / side.pow(digit) % side - modes)
                .collect();
            if k.iter().map(|k| k * k).sum::<i64>() > modes * modes {
                continue;
            }
            let mut phase = TAU * random.uniform();
            let mut terms = Vec::new();
            for (axis, k) in axes.clone().zip(k) {
                let crate::geometry::Coordinate { lo, hi, .. } = self.scope.coordinates[axis];
                let (rate, x) = (TAU * k as f64 / (hi - lo), self.graph.coordinate(axis));
                phase -= rate * lo;
                terms.push(self.graph.scale(rate, x));
            }
            terms.push(self.graph.number(phase));
            let angle = self.graph.sum(terms);
            waves.push(self.graph.unary(Unary::Cos, angle));
        }
        let amplitude = (2.0 / waves.len() as f64).sqrt();
        let total = self.graph.sum(waves);
        Ok(Value::scalar(self.graph.scale(amplitude, total)))
    }
}
