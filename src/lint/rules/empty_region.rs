//! Finds a statement whose region has no length, area or volume in its own dimension. Such a
//! statement has no effect, and a run goes on without it. A run refuses to start if the statement
//! is an `equation`, or if no other is left.
//!
//! The message says "empty" where that is proved, and "no point found" where sampling gave up. The
//! rule stays silent for the ends of a line, for thin regions, and for regions that are empty only
//! at some times or parameter values.
//!
//! ```pde
//! space x, y in [0, 0.1]
//! shape hole = disk([50, 50], 10)
//! domain box - hole
//! field u
//! equation -laplacian(u) = 1
//! boundary u = 1 on hole
//! boundary u = 0 on rest
//! ```
//!
//! Give the hole in the plate's unit.
//!
//! ```pde
//! space x, y in [0, 0.1]
//! shape hole = disk([0.05, 0.05], 0.01)
//! domain box - hole
//! field u
//! equation -laplacian(u) = 1
//! boundary u = 1 on hole
//! boundary u = 0 on rest
//! ```

use crate::diagnostic::Diagnostic;
use crate::lint::Subject;

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    let omitted = subject.problem.omitted.iter();
    omitted.map(|omitted| omitted.finding.clone()).collect()
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of("empty-region");
    const PLATE: Cases = RULE.after("time t in [0, 1]\nspace x, y in [0, 1]\nparameter a in [0, 2]\nfield u\nequation u_t = laplacian(u)\n");

    #[test]
    fn only_a_proof_says_empty() {
        for statement in [
            "boundary u = 1 on x = 0.5",
            "boundary u = 1 on x = 0.5, y = 2",
            "boundary u = 1 on x = 0 where x > 0.5",
            "boundary u = 1 where x > 0.2 and x*(1 - x) > 0.3",
            "boundary u = 1 on x = 0 where n[1] > 0",
            "boundary u = 0 on box\nboundary u = 1 on rest",
            "initial u = 1 where t > 0",
            "initial u = 1 in disk([5, 5], 1)",
            "equation u = 1 where x < 0.2 and x > 0.8",
            "equation u = 1 where x <= 0",
            "equation u = 1 where sin(x) + y > 2",
            "domain disk([0, 0], 1)\nequation u = 1 where x + y > 1.6",
            "condition u(x = 0, y = 0) = 1 where t > 1",
            "interface u = 1 between disk([0, 0], 0.2), disk([1, 1], 0.2)",
        ] {
            let found = PLATE.fires(statement, "= 1");
            assert!(found.message.contains("is empty: "), "{statement}: {found}");
        }
        let spec = PLATE.spec("equation line: u = 1 where x <= y and y <= x");
        assert_eq!(
            RULE.fires(&spec, "line").message,
            "no point found in the region of `line`"
        );
    }

    #[test]
    fn small_regions_are_regions() {
        PLATE.silent([
            "equation u = 1 where abs(x - 0.5) < 1e-9",
            "equation u = 1 where x > a and t > 0.9",
            "boundary u = 1 where x <= 0",
            "equation u = 1 where not sqrt(x - 0.5) < 2",
            "condition u(x = 0, y = 0, t = 0, a = 1) = 1",
        ]);
        RULE.silent(["space x in [0, 1]\nfield u\nequation u_x = 1\nboundary u = 0 where x >= 1"]);
    }
}
