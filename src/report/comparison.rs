//! A model beside its truth, with what the problem leaves free taken out of both.

use crate::reference::{Samples, Target};

/// The truth at some points, and the model's error there.
pub struct Comparison {
    pub truth: Samples,
    pub error: Samples,
    pub title: &'static str,
}

impl Comparison {
    /// A closed form is compared at the points of `shown`. `tabulated` is any other truth, after
    /// the model's values at its points. `shown` gets the same constant and sign.
    pub fn new(
        target: &Target,
        shown: &mut Samples,
        tabulated: Option<(Vec<f64>, Samples)>,
        remarks: &mut Vec<String>,
    ) -> Self {
        let title = tabulated.as_ref().map_or("exact", |_| "reference");
        let (mut values, mut truth) = tabulated.unwrap_or_else(|| {
            let exact = target.exact.iter();
            let exact = exact.flat_map(|exact| shown.points.evaluate(exact));
            let truth = Samples {
                values: exact.flatten().collect(),
                points: shown.points.clone(),
            };
            (shown.values.clone(), truth)
        });
        let freedom = &target.freedom;
        freedom.centre(&shown.points, &mut [&mut shown.values]);
        if freedom.constant {
            remarks.push("spatial mean removed".to_owned());
        }
        if freedom.align(&truth.points, &mut values, &mut truth.values) {
            shown.values.iter_mut().for_each(|value| *value = -*value);
            remarks.push("sign turned".to_owned());
        }
        let pairs = values.iter_mut().zip(&truth.values);
        pairs.for_each(|(value, truth)| *value -= truth);
        let points = truth.points.clone();
        Self {
            truth,
            error: Samples { points, values },
            title,
        }
    }

    pub fn error_title(&self) -> String {
        format!("model − {}", self.title)
    }
}
