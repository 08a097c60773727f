//! Refuses options of `network` and `train` that mean nothing for the problem at hand.

use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::Kind;
use crate::geometry::implicit::AXES;
use crate::problem::{Problem, TermKind};
use crate::settings::{NetworkKind, NetworkSettings, Optimizer, Precision, Settings, Stage};
use crate::syntax::ast::Spec;

/// The option's key, what is wrong with it, and the help.
type Misfit = (&'static str, String, &'static str);

const REMOVE: &str = "remove the option";

impl Problem {
    /// An error points into `spec`, if the settings are those of one.
    pub fn check_settings(&self, settings: &Settings, spec: Option<&Spec>) -> Result<()> {
        let (stages, windows) = (settings.stages.iter(), settings.windows());
        let is_patched = settings.network.kind == Some(NetworkKind::Patches);
        let misfit = (self.misfit_sines(settings))
            .or_else(|| self.misfit_named(settings))
            .or_else(|| self.misfit_needed(settings))
            .or_else(|| self.misfit_patches(settings).filter(|_| is_patched))
            .or_else(|| self.misfit_windows(windows))
            .or_else(|| {
                stages
                    .filter_map(|stage| self.misfit_stage(stage, windows))
                    .next()
            });
        let Some((key, message, help)) = misfit else {
            return Ok(());
        };
        let statements = spec.iter().flat_map(|spec| &spec.statements);
        let mut keys = statements
            .flat_map(|statement| &statement.options)
            .map(|entry| &entry.key);
        let code = if key == "sines" {
            "option"
        } else {
            "unused-option"
        };
        Err(Diagnostic {
            span: keys.find(|name| name.text == key).map(|name| name.span),
            ..Diagnostic::error(code, message).help(help)
        })
    }

    fn misfit_sines(&self, settings: &Settings) -> Option<Misfit> {
        let (networks, axes) = (
            settings.networks.values().chain([&settings.network]),
            self.coordinates.len(),
        );
        let mut counts =
            networks.filter_map(|network| Some(network.sines.as_ref()?.scale.as_ref()?.len()));
        let scales = counts.find(|&scales| scales != 1 && scales != axes)?;
        let help = "give one number, or one for each coordinate with time first";
        Some((
            "sines",
            format!("`sines` has {scales} scales for {axes} coordinates"),
            help,
        ))
    }

    fn misfit_named(&self, settings: &Settings) -> Option<Misfit> {
        let mut named = settings.networks.iter();
        let (name, _) = named.find(|(_, network)| network.kind == Some(NetworkKind::Patches))?;
        let message =
            format!("`patches` serve every field, so the network `{name}` cannot be of that kind");
        Some(("kind", message, "write `network patches`, without a name"))
    }

    fn misfit_needed(&self, settings: &Settings) -> Option<Misfit> {
        let reason = self.needs_patches()?;
        if !self.fits_patches() {
            return Some((
                "kind",
                format!(
                    "{reason} needs patches, which take up to {AXES} coordinates and no intricate mesh"
                ),
                "make a parameter a `const`, and vary it with `--set`",
            ));
        }
        let is_stated = settings.network != NetworkSettings::default()
            && settings.network.kind != Some(NetworkKind::Patches);
        let is_other = |stage: &Stage| {
            ![Optimizer::Auto, Optimizer::Lm].contains(&stage.optimizer)
                || stage.grow == Some(false)
                || stage.lr.is_some()
                || stage.schedule.is_some()
                || stage.precision == Some(Precision::F32)
        };
        let message = format!("{reason} needs patches and their own solver");
        (is_stated || settings.stages.iter().any(is_other))
            .then_some((
                "kind",
                message,
                "leave the network and the optimizer to `auto`",
            ))
            .or_else(|| self.misfit_patches(settings))
    }

    /// Why patches cannot serve this problem with these settings.
    pub fn misfit_patches(&self, settings: &Settings) -> Option<Misfit> {
        let other = "state another network";
        if self.coordinates.len() > AXES {
            let message = format!(
                "`patches` take up to {AXES} coordinates, and there are {}",
                self.coordinates.len()
            );
            return Some(("kind", message, other));
        }
        if !settings.networks.is_empty() {
            return Some((
                "network",
                "`patches` serve every field, so no network has a name".to_owned(),
                other,
            ));
        }
        if self.trial.groups.len() > u64::BITS as usize {
            return Some((
                "kind",
                "`patches` take fields on up to 64 shapes".to_owned(),
                other,
            ));
        }
        if self
            .trial
            .guesses
            .iter()
            .any(|guess| self.trial.forms[guess.field].is_some())
        {
            return Some((
                "kind",
                "`patches` take no `guess` for a field with a form of its own".to_owned(),
                other,
            ));
        }
        let terms = self.terms.iter().map(|term| {
            settings.term(&term.label, term.kind == TermKind::Equation, term.options())
        });
        let of_terms = terms.flat_map(|term| {
            [
                ("points", term.points.is_some()),
                ("sampler", term.sampler.is_some()),
                ("batch", term.batch.is_some()),
            ]
        });
        let of_stages = settings.stages.iter().flat_map(|stage| {
            [
                ("balance", stage.balance.is_some()),
                ("causal", stage.causal.is_some()),
                (
                    "windows",
                    stage.windows.is_some()
                        && !(self.marches()
                            && [Optimizer::Auto, Optimizer::Lm].contains(&stage.optimizer)),
                ),
                ("batch", stage.batch.is_some()),
                ("solver", stage.solver.is_some()),
                ("geodesic", stage.geodesic.is_some()),
                ("published", stage.published.is_some()),
            ]
        });
        let (key, _) = of_terms.chain(of_stages).find(|option| option.1)?;
        Some((
            key,
            format!("`patches` choose their own nodes, weights and solver, and do not use `{key}`"),
            REMOVE,
        ))
    }

    fn misfit_windows(&self, count: usize) -> Option<Misfit> {
        if count == 1 {
            return None;
        }
        let mut graph = self.graph.clone();
        if let Some(term) = self.terms.iter().find(|term| term.spans_times(&mut graph)) {
            let label = &term.label;
            let message = format!(
                "`{label}` reads other times than its own, so it cannot be cut into `windows`"
            );
            return Some(("windows", message, REMOVE));
        }
        let timeless = (0..self.fields.len()).find(|&field| graph.lacks(field, 0));
        let unknown = self.trial.unknowns.first().map(|unknown| &unknown.name);
        let name = unknown.or(timeless.map(|field| &self.fields[field].name))?;
        Some((
            "windows",
            format!("each of the `windows` would find another `{name}`"),
            REMOVE,
        ))
    }

    fn misfit_stage(&self, stage: &Stage, count: usize) -> Option<Misfit> {
        let has = |kind| self.terms.iter().any(|term| term.kind == kind);
        let time = &self.coordinates[0];
        let evolves = time.kind == Kind::Time
            && !time.periodic
            && has(TermKind::Initial)
            && has(TermKind::Equation);
        for (key, stated) in [
            ("causal", stage.causal.is_some()),
            ("windows", stage.windows.is_some()),
        ] {
            if stated && !evolves {
                let message =
                    format!("`{key}` needs an equation in time with an `initial` condition");
                return Some((key, message, REMOVE));
            }
        }
        if stage.balance.is_some() && self.terms.len() < 2 {
            return Some((
                "balance",
                "`balance` needs two terms or more".to_owned(),
                REMOVE,
            ));
        }
        if let Some(own) = stage.windows.filter(|&own| own != count) {
            let message = format!("the stages ask for {count} and for {own} `windows`");
            return Some((
                "windows",
                message,
                "all stages run in each window, so state the number once",
            ));
        }
        let steps = stage.steps.filter(|&steps| count > 1 && steps < count)?;
        let message = format!("{count} `windows` cannot share a stage's {steps} steps");
        Some(("windows", message, "raise `steps`, or lower `windows`"))
    }
}
