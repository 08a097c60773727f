use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Error, Warning};
use crate::diagnostic::{Diagnostic, Source};
use crate::geometry::{Kind, Points};
use crate::model::Verdict;
use crate::settings::Precision;
use crate::symbolic::Expr;

/// A trained solution.
pub struct Model(
    pub(super) crate::model::Model,
    FxHashMap<String, Arc<Parsed>>,
);

/// An expression that has been asked for before.
struct Parsed {
    names: Vec<String>,
    components: Vec<Expr>,
    /// A value for each coordinate that it does not depend on.
    spare: Vec<Option<f64>>,
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Model").field(&self.0.spec.name).finish()
    }
}

impl Model {
    pub(super) fn new(model: crate::model::Model) -> Self {
        Self(model, FxHashMap::default())
    }

    /// Reads a run folder or a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let model = crate::run::load_model(path.as_ref());
        model.map(Self::new).map_err(Error::unplaced)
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
    /// `points` has a column for each coordinate that it depends on, in any order.
    /// A column of one value holds for all points. The result is NaN outside the domain, and outside
    /// the shape of a field that the expression reads.
    pub fn evaluate(
        &mut self,
        expression: &str,
        points: &[(&str, &[f64])],
    ) -> Result<Vec<f64>, Error> {
        let mut components = self.components(expression, points)?;
        if components.len() != 1 {
            let message = format!("`{expression}` has {} components", components.len());
            let help = format!("ask for one at a time, as in `{}`", components[0].0);
            return Err(Error::unplaced(usage(message).help(help)));
        }
        Ok(components.swap_remove(0).1)
    }

    /// The same for any expression, with a column for each component, named as by `pdec eval`: `w[1]`, `real(psi)`.
    pub fn components(
        &mut self,
        expression: &str,
        points: &[(&str, &[f64])],
    ) -> Result<Vec<(String, Vec<f64>)>, Error> {
        let parsed = self.parsed(expression)?;
        let is_given = |name: &str| points.iter().any(|it| it.0 == name);
        let is_placeless = !self
            .0
            .problem
            .coordinates
            .iter()
            .any(|axis| axis.kind == Kind::Space && is_given(&axis.name));
        let points = self
            .points(points, &parsed.spare)
            .map_err(Error::unplaced)?;
        let mut values = self.0.prepare(&parsed.components, None);
        values.is_placeless = is_placeless;
        let columns = values.at(&points).map_err(Error::unplaced)?;
        Ok(parsed.names.iter().cloned().zip(columns).collect())
    }

    /// Writes the file of `pdec export --onnx`, in f32 if `single`. The warnings name the outputs that it leaves out.
    pub fn export_onnx(
        &mut self,
        path: impl AsRef<Path>,
        single: bool,
    ) -> Result<Vec<Warning>, Error> {
        let (path, source) = (path.as_ref(), self.0.spec.source());
        let own = crate::run::own_files(Path::new("")).any(|name| path.ends_with(name));
        if path.exists() && (own || path.extension().is_some_and(|it| it == "pde")) {
            return Err(Error::unplaced(usage(format!(
                "writing `{}` would replace a spec or a file of a run",
                path.display()
            ))));
        }
        crate::files::spare(&self.0.spec.files(&self.0.problem), [path.to_owned()])
            .map_err(Error::unplaced)?;
        let exported = crate::export::onnx(
            &mut self.0,
            if single {
                Precision::F32
            } else {
                Precision::F64
            },
        )
        .map_err(Error::within(&source))?;
        crate::files::draft::replace(path, &exported.bytes)
            .map_err(|cause| Error::unplaced(crate::files::unwritable(path, cause)))?;
        Ok(exported
            .warnings
            .iter()
            .map(|it| Warning::new(&source, it))
            .collect())
    }

    fn parsed(&mut self, expression: &str) -> Result<Arc<Parsed>, Error> {
        if let Some(known) = self.1.get(expression) {
            return Ok(known.clone());
        }
        let (problem, source) = (&mut self.0.problem, Source::new("expression", expression));
        let (names, components): (_, Vec<_>) = problem
            .expression(expression)
            .map_err(Error::within(&source))?
            .into_iter()
            .unzip();
        let anywhere = problem
            .home(&components)
            .fixed_sample(1)
            .or_else(|_| problem.home(&[]).fixed_sample(1))
            .map_err(Error::unplaced)?;
        let mut spare = Vec::from_iter(
            problem
                .stated_points(&anywhere)
                .coordinates
                .iter()
                .map(|column| Some(column[0])),
        );
        for &component in &components {
            problem
                .axes_of(component)
                .into_iter()
                .for_each(|axis| spare[axis] = None);
        }
        Ok(self
            .1
            .entry(expression.to_owned())
            .or_insert(
                Parsed {
                    names,
                    components,
                    spare,
                }
                .into(),
            )
            .clone())
    }

    fn points(
        &self,
        given: &[(&str, &[f64])],
        spare: &[Option<f64>],
    ) -> Result<Points, Diagnostic> {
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
        let whole = |((column, name), spare): ((Option<Vec<f64>>, _), &Option<f64>)| {
            column
                .or_else(|| Some(vec![(*spare)?; count]))
                .ok_or_else(|| usage(format!("the points have no `{name}`")))
        };
        let columns = columns.into_iter().zip(names()).zip(spare).map(whole);
        Ok(Points::new(columns.collect::<Result<_, _>>()?))
    }
}

fn usage(message: String) -> Diagnostic {
    Diagnostic::error("usage", message)
}
