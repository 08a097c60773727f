use std::ops::RangeInclusive;
use std::path::Path;

use super::Error;
use crate::diagnostic::{Diagnostic, Source};
use crate::geometry::Points;
use crate::model::Verdict;

/// A trained solution.
pub struct Model(crate::model::Model);

impl Model {
    /// Reads a run folder or a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let model = crate::run::load_model(path.as_ref());
        model.map(Self).map_err(Error::unplaced)
    }

    /// Reads one mode of an eigenvalue problem, counted from 1.
    pub fn load_mode(path: impl AsRef<Path>, number: usize) -> Result<Self, Error> {
        let mut model = Self::load(path)?;
        model.0.choose_mode(number).map_err(Error::unplaced)?;
        Ok(model)
    }

    /// The verdict of the run that made it.
    pub fn verdict(&self) -> Verdict {
        self.0.assessment.verdict
    }

    /// The name and the interval of each coordinate: time, space and parameters.
    pub fn coordinates(&self) -> Vec<(&str, RangeInclusive<f64>)> {
        let all = self.0.problem.coordinates.iter();
        all.map(|it| (it.name.as_str(), it.lo..=it.hi)).collect()
    }

    /// The values of a real expression in the spec's names, such as `u`, `u_xx` or `real(h)`.
    ///
    /// `points` has a column for each coordinate, in any order. A
    /// column of one value holds for all points. The result is NaN outside the domain, and outside
    /// the shape of a field that the expression reads.
    pub fn evaluate(
        &mut self,
        expression: &str,
        points: &[(&str, &[f64])],
    ) -> Result<Vec<f64>, Error> {
        let source = Source::new("expression", expression);
        let components = self.0.problem.expression(expression);
        let components = components.map_err(Error::within(&source))?;
        let &[(_, expr)] = components.as_slice() else {
            let message = format!("`{expression}` has {} components", components.len());
            let help = format!("ask for one at a time, as in `{}`", components[0].0);
            return Err(Error::unplaced(usage(message).help(help)));
        };
        let points = self.points(points).map_err(Error::unplaced)?;
        let columns = self.0.values(&[expr], &points).map_err(Error::unplaced)?;
        Ok(columns.concat())
    }

    fn points(&self, given: &[(&str, &[f64])]) -> Result<Points, Diagnostic> {
        let names = || self.0.problem.coordinates.iter().map(|it| &it.name);
        let mut lengths = given.iter().map(|(_, column)| column.len());
        let count = lengths.find(|&length| length != 1).unwrap_or(1);
        let mut columns = vec![None; names().len()];
        for &(name, values) in given {
            let Some(index) = names().position(|it| it == name) else {
                return Err(usage(format!("`{name}` is no coordinate")).suggest(name, names()));
            };
            let column = match values {
                &[value] => vec![value; count],
                _ if values.len() == count => values.to_vec(),
                _ => {
                    let length = values.len();
                    return Err(usage(format!(
                        "`{name}` has {length} values, and another column {count}"
                    )));
                }
            };
            if columns[index].replace(column).is_some() {
                return Err(usage(format!("`{name}` is given twice")));
            }
        }
        let whole = |(column, name): (Option<Vec<f64>>, _)| {
            column.ok_or_else(|| usage(format!("the points have no `{name}`")))
        };
        let columns = columns.into_iter().zip(names()).map(whole);
        Ok(Points::new(columns.collect::<Result<_, _>>()?))
    }
}

fn usage(message: String) -> Diagnostic {
    Diagnostic::error("usage", message)
}
