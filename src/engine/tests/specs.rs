//! Seeded specs that no one chose. They need not have a solution, only a loss.

use crate::random::Random;

pub fn generate(seed: u64) -> String {
    let mut random = Random::new(seed);
    let time = random.below(3) > 0;
    let space = &["x", "y", "z"][..[1, 1, 2, 2, 3][random.below(5)]];
    let fields = &["u", "v", "w"][..[1, 1, 2, 3][random.below(4)]];
    let coordinates = [if time { &["t"][..] } else { &[] }, space].concat();
    let mut writer = Writer {
        random,
        coordinates,
        fields,
    };

    let mut lines = Vec::new();
    if time {
        lines.push("time t in [0.5, 2]".to_owned());
    }
    let mut walls = Vec::new();
    for &name in space {
        let periodic = writer.random.below(3) == 0;
        let (lo, hi) = writer.pick(&[(-1, 1), (0, 1), (1, 4)]);
        lines.push(format!(
            "space {name} in [{lo}, {hi}]{}",
            if periodic { " periodic" } else { "" }
        ));
        walls.extend((!periodic).then(|| format!("{name} = {hi}")));
    }
    for field in fields {
        let (offset, scale) = writer.pick(&[(0.0, 1.0), (0.3, 1.0), (-0.2, 0.5)]);
        lines.push(format!(
            "field {field} {{ offset = {offset}, scale = {scale} }}"
        ));
    }
    for field in fields {
        let order = 1 + writer.random.below(4);
        let (leading, rest) = (writer.derivative(field, order), writer.sum(order));
        lines.push(format!(
            "equation {leading} + {rest} = {}",
            writer.coefficient()
        ));
    }
    if time {
        lines.push(format!("initial {} = sin(x)", writer.pick(fields)));
        lines.push(format!("initial {}_t = 0", writer.pick(fields)));
    }
    if let Some(wall) = walls.first() {
        let (field, robin) = (writer.pick(fields), writer.coefficient());
        lines.push(format!(
            "boundary {field} = {} on {wall}",
            writer.coefficient()
        ));
        let flux = writer
            .pick(&["dn(F)", "dn(F^2)", "dn(F_x)", "dn(F)*F"])
            .replace('F', field);
        lines.push(format!(
            "boundary {flux} + {robin}*{} = 1",
            writer.pick(fields)
        ));
    }
    lines.join("\n")
}

struct Writer {
    random: Random,
    coordinates: Vec<&'static str>,
    fields: &'static [&'static str],
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.below(choices.len())]
    }

    fn coordinate(&mut self) -> &'static str {
        self.coordinates[self.random.below(self.coordinates.len())]
    }

    fn derivative(&mut self, field: &str, order: usize) -> String {
        let suffix: String = (0..order).map(|_| self.coordinate()).collect();
        if order == 0 {
            field.to_owned()
        } else {
            format!("{field}_{suffix}")
        }
    }

    /// Any field's derivative of at most this order.
    fn reading(&mut self, order: usize) -> String {
        let (field, order) = (self.pick(self.fields), self.random.below(order + 1));
        self.derivative(field, order)
    }

    fn coefficient(&mut self) -> String {
        let shapes = [
            "0.7",
            "(-1.3)",
            "0.01",
            "X",
            "sin(X + Y)",
            "(1 + X*Y)",
            "exp(-X)",
            "if(X < 0.8, 2, Y)",
        ];
        self.pick(&shapes)
            .replace('X', self.coordinate())
            .replace('Y', self.coordinate())
    }

    fn sum(&mut self, order: usize) -> String {
        let terms: Vec<_> = (0..=self.random.below(3))
            .map(|_| self.term(order))
            .collect();
        terms.join(" + ")
    }

    /// `A` and `B` stand for derivatives, `L` for one of lower order, `F` for a field, `C` and `D`
    /// for coefficients, and `X` for a coordinate.
    fn term(&mut self, order: usize) -> String {
        let shape = self.pick(&[
            "C*A",
            "C*(A - D*B)",
            "F*A",
            "F*(C*A + B)",
            "A*B",
            "C*F^3",
            "tanh(A - C*B)",
            "sin(F)*A",
            "A/(2 + F^2)",
            "abs(A)*L",
            "diff(C*L, X)",
            "diff(F*L, X)",
            "if(X < 0.7, A, C*B)",
            "if(F > 0.1, sqrt(F)*A, B)",
        ]);
        let field = self.pick(self.fields);
        let fill = |letter| match letter {
            'A' | 'B' => self.reading(order),
            'L' => self.reading(order - 1),
            'C' | 'D' => self.coefficient(),
            'F' => field.to_owned(),
            'X' => self.coordinate().to_owned(),
            other => other.to_string(),
        };
        shape.chars().map(fill).collect()
    }
}
