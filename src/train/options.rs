//! Refuses options that mean nothing for the problem at hand.

use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::Kind;
use crate::problem::{Problem, TermKind};
use crate::settings::{NetworkSettings, Settings, Stage};

pub fn check(settings: &Settings, problem: &Problem) -> Result<()> {
    (settings.networks.values().chain([&settings.network]))
        .try_for_each(|network| check_sines(network, problem))?;
    let refuse =
        |message: String, help: &str| Err(Diagnostic::error("unused-option", message).help(help));
    let has = |kind| problem.terms.iter().any(|term| term.kind == kind);
    let time = &problem.coordinates[0];
    let evolves = time.kind == Kind::Time
        && !time.periodic
        && has(TermKind::Initial)
        && has(TermKind::Equation);
    let count = settings.windows();
    if count > 1 {
        let mut graph = problem.graph.clone();
        if let Some(term) = problem
            .terms
            .iter()
            .find(|term| term.spans_times(&mut graph))
        {
            let message = format!(
                "`{}` reads other times than its own, so it cannot be cut into `windows`",
                term.label
            );
            return refuse(message, "remove the option");
        }
    }
    let timeless = (0..problem.fields.len()).find(|&field| problem.graph.lacks(field, 0));
    let timeless = timeless.map(|field| &problem.fields[field].name);
    let unknown = problem.trial.unknowns.first().map(|unknown| &unknown.name);
    if let Some(name) = unknown.or(timeless).filter(|_| count > 1) {
        let message = format!("each of the `windows` would find another `{name}`");
        return refuse(message, "remove the option");
    }
    for Stage {
        balance,
        causal,
        windows,
        steps,
        ..
    } in &settings.stages
    {
        for (option, stated) in [("causal", causal.is_some()), ("windows", windows.is_some())] {
            if stated && !evolves {
                let message =
                    format!("`{option}` needs an equation in time with an `initial` condition");
                return refuse(message, "remove the option");
            }
        }
        if balance.is_some() && problem.terms.len() < 2 {
            return refuse(
                "`balance` needs two terms or more".to_owned(),
                "remove the option",
            );
        }
        if let Some(own) = windows.filter(|&own| own != count) {
            let message = format!("the stages ask for {count} and for {own} `windows`");
            return refuse(
                message,
                "all stages run in each window, so state the number once",
            );
        }
        if let Some(steps) = steps.filter(|&steps| count > 1 && steps < count) {
            let message = format!("{count} `windows` cannot share a stage's {steps} steps");
            return refuse(message, "raise `steps`, or lower `windows`");
        }
    }
    Ok(())
}

fn check_sines(network: &NetworkSettings, problem: &Problem) -> Result<()> {
    let scales = network
        .sines
        .as_ref()
        .and_then(|sines| sines.scale.as_ref())
        .map_or(1, Vec::len);
    if scales == 1 || scales == problem.coordinates.len() {
        return Ok(());
    }
    let message = format!(
        "`sines` has {scales} scales for {} coordinates",
        problem.coordinates.len()
    );
    Err(Diagnostic::error("option", message)
        .help("give one number, or one for each coordinate with time first"))
}
