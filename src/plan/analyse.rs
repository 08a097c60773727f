//! The first step of planning: what is known of the problem before any choice is made.

use super::cost;
use crate::analysis::{self, Scaling};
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
        let in_spec = TermSettings {
            weight: term.weight,
            points: term.points,
            sampler: term.sampler,
            quadrature: None,
        };
        let own = settings.term(&term.label, term.kind == TermKind::Equation, in_spec);
        if own.quadrature.is_some() {
            term.fix_quadrature(&mut problem.graph, own.quadrature)?;
        }
        options.push(own);
        stated.push(term.residuals.clone());
    }
    analysis::even_out_poles(&mut problem)?;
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
