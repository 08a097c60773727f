//! The picture and the report of a run that has ended.

use super::folder::{self, Folder};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Engine;
use crate::model::{Assessment, Evaluation, SpecText, Window};
use crate::problem::Problem;
use crate::reference::Reference;
use crate::report::summary::Summary;
use crate::report::{self, page};
use crate::settings::EngineKind;
use crate::symbolic::Expr;

/// All that they show, as in [`page::Run`].
pub struct Pictures {
    pub spec: SpecText,
    pub problem: Problem,
    pub stated: Vec<Vec<Expr>>,
    pub reference: Reference,
    pub summary: Summary,
    pub model: Vec<Window>,
    pub assessment: Assessment,
    pub settings: String,
    pub history: String,
    pub warnings: Vec<Diagnostic>,
    pub engine: EngineKind,
}

impl Pictures {
    /// Gives what went wrong, which costs a run nothing else.
    pub fn write(&mut self, folder: &Folder) -> Vec<Diagnostic> {
        let earlier = self.warnings.len();
        let drawn = self
            .png()
            .and_then(|png| folder.write(folder::PICTURE, png));
        self.warnings.extend(drawn.err());
        self.warnings
            .extend(folder.write(folder::REPORT, self.page()).err());
        self.warnings[earlier..].to_vec()
    }

    /// A GPU would take longer to compile these kernels than the CPU takes to run them.
    fn evaluation(&self) -> Evaluation {
        let mut evaluation = Evaluation::new(&Engine {
            kind: self.engine,
            ..Engine::on_cpu()
        });
        evaluation.allow(1.0 + 0.01 * self.summary.seconds);
        evaluation
    }

    pub fn png(&mut self) -> Result<Vec<u8>> {
        let mut evaluation = self.evaluation();
        let png = report::solution(
            &self.problem,
            &self.reference,
            &mut |expressions, points| {
                evaluation.for_picture(&self.problem, &self.model, expressions, points)
            },
        )?;
        if evaluation.is_late() {
            let warning = Diagnostic::warning(
                "slow-output",
                "the pictures leave out integrals that take too long to draw",
            );
            self.warnings
                .push(warning.help("`pdec eval` gives their values"));
        }
        Ok(png)
    }

    pub fn page(&self) -> String {
        let (model, last) = (&self.model[..], &self.model[self.model.len() - 1]);
        let run = page::Run {
            spec: &self.spec,
            problem: &self.problem,
            stated: &self.stated,
            reference: &self.reference,
            summary: &self.summary,
            until: last.until,
            settings: &self.settings,
            history: &self.history,
            warnings: &self.warnings,
            patches: last.ansatz.patches.as_deref(),
        };
        let (band, mut own) = (self.assessment.fit.band.as_deref(), self.evaluation());
        let fit = page::fit(&run, &mut |problem, expression, points| {
            let mut read = |model: &[Window]| {
                Ok(own
                    .evaluate(problem, model, &[expression], points)?
                    .concat())
            };
            let values = read(model)?;
            Ok((band.map(|it| it.errors(&values, read)).transpose()?, values))
        });
        let modes = self
            .assessment
            .modes
            .iter()
            .zip(2..)
            .flat_map(|(mode, number)| {
                page::mode(&run, number, &mut |problem, expressions, points| {
                    own.for_picture(problem, std::slice::from_ref(mode), expressions, points)
                })
            });
        let (modes, mut evaluation) = (modes.collect(), self.evaluation());
        let mut other = self.evaluation();
        let rival = self.assessment.rival.as_ref().map(|(rival, share)| {
            let read: Box<page::Model> = Box::new(move |problem, expressions, points| {
                other.for_picture(problem, std::slice::from_ref(rival), expressions, points)
            });
            (read, *share)
        });
        page::html(
            &run,
            [fit, modes],
            &mut |problem, expressions, points| {
                evaluation.for_picture(problem, model, expressions, points)
            },
            rival,
        )
    }
}
