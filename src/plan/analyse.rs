//! The first step of planning: what is known of the problem before any choice is made.

use super::cost;
use super::tuning::{MANY_COORDINATES, POLE_ONSET, POLE_POINTS};
use crate::analysis::Scaling;
use crate::analysis::poles::singular_coefficients;
use crate::diagnostic::Result;
use crate::problem::{Problem, TermKind};
use crate::settings::{Settings, TermSettings};
use crate::symbolic::Expr;

pub struct Facts {
    /// The problem that the other facts describe: it has the settings' quadrature and named
    /// networks, and no pole in a coefficient.
    pub problem: Problem,
    /// Each term's residuals as the spec states them.
    pub stated: Vec<Vec<Expr>>,
    /// Each term's options, from the spec and from the settings above it.
    pub options: Vec<TermSettings>,
    pub scaling: Scaling,
    /// The derivative channels of each term.
    pub channels: Vec<usize>,
}

pub fn analyse(problem: &Problem, settings: &Settings) -> Result<Facts> {
    let mut problem = problem.clone();
    problem.settings.networks.clone_from(&settings.networks);
    let (mut options, mut stated) = (Vec::new(), Vec::new());
    for term in &mut problem.terms {
        let own = settings.term(&term.label, term.kind == TermKind::Equation, term.options());
        if own.quadrature.is_some() {
            term.fix_quadrature(&mut problem.graph, own.quadrature)?;
        }
        term.resolve_kernels(&mut problem.graph);
        options.push(own);
        stated.push(term.residuals.clone());
    }
    even_out_poles(&mut problem)?;
    let (scaling, channels) = (Scaling::choose(&problem)?, cost::channels(&problem)?);
    problem.check_settings(settings, None)?;
    let has_equation = (problem.terms.iter()).any(|term| term.kind == TermKind::Equation);
    if settings.points.is_some() && !has_equation {
        let note = "`points` has no effect: it counts for each `equation`, and there is none";
        problem.notes.push(note.to_owned());
    }
    Ok(Facts {
        problem,
        stated,
        options,
        scaling,
        channels,
    })
}

/// The mean square of a residual whose coefficients have a pole sees only the points nearest to
/// it. So divide each such equation by a factor that is near 1 where its coefficients have their
/// usual size, and grows with them beyond that.
fn even_out_poles(problem: &mut Problem) -> Result<()> {
    let (graph, coordinates) = (&mut problem.graph, &problem.coordinates);
    if coordinates.len() >= MANY_COORDINATES {
        return Ok(());
    }
    for term in (problem.terms.iter_mut()).filter(|term| term.kind == TermKind::Equation) {
        let points = (term.fixed_sample(POLE_POINTS)).map_err(|error| error.at(term.span))?;
        for residual in &mut term.residuals {
            let mut squares = vec![graph.number(1.0)];
            for (coefficient, median) in
                singular_coefficients(graph, coordinates, *residual, &points)
            {
                let relative = graph.scale(1.0 / (POLE_ONSET * median), coefficient);
                squares.push(graph.powi(relative, 2));
            }
            let (sum, power) = (graph.sum(squares), graph.number(-0.5));
            let factor = graph.pow(sum, power);
            *residual = graph.mul(factor, *residual);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;
    use crate::diagnostic::Source;
    use crate::problem::{LoadOptions, load};

    #[test]
    fn a_pole_does_not_set_an_equations_scale() {
        let evened = |text: &str| {
            let mut problem =
                load(&Source::new("test.pde", text), &LoadOptions::default()).unwrap();
            let before = problem.terms[0].residuals.clone();
            even_out_poles(&mut problem).unwrap();
            (
                Scaling::choose(&problem).unwrap().terms[0],
                problem.terms[0].residuals != before,
            )
        };
        let (polar, changed) = evened(
            "space r in [0, 1]\nspace a in [0, 2*pi] periodic\ncoordinates polar(r, a)\nfield u
equation laplacian(u) = 0\nboundary u = cos(a)",
        );
        assert!(changed);
        // A Laplacian of half a wave across a length of 1.
        assert!((1.0 / 3.0..=3.0).contains(&(polar / (PI * PI))), "{polar}");
        assert!(
        !evened(
            "space x in [0, 1]\nfield u\nequation (1 + 1e6*exp(-400*x^2))*u_xx = 1\nboundary u = 0"
        )
        .1
    );
    }
}
