//! Linear least squares on the host.

use faer::MatRef;

use crate::diagnostic::{Diagnostic, Result};

/// For each target `b`, the shortest `x` that minimises `‖A x − b‖`.
///
/// `matrix` is `A` in row-major order. Its singular values under `rcond` times the largest count
/// as zero, which keeps `x` small where columns are nearly dependent.
pub fn least_squares(
    matrix: &[f64],
    columns: usize,
    targets: &[Vec<f64>],
    rcond: f64,
) -> Result<Vec<Vec<f64>>> {
    let failure =
        |reason| Diagnostic::error("least-squares", format!("a linear fit failed: {reason}"));
    let rows = matrix.len().checked_div(columns).unwrap_or(0);
    if rows * columns != matrix.len() || targets.iter().any(|target| target.len() != rows) {
        return Err(failure("its matrix and its data differ in size"));
    }
    if !matrix
        .iter()
        .chain(targets.iter().flatten())
        .all(|value| value.is_finite())
    {
        return Err(failure("its data are not all finite"));
    }
    if matrix.iter().all(|&value| value == 0.0) {
        return Ok(vec![vec![0.0; columns]; targets.len()]);
    }
    let svd = MatRef::from_row_major_slice(matrix, rows, columns)
        .thin_svd()
        .map_err(|_| failure("the singular values did not converge"))?;
    let singular = svd.S().column_vector();
    let solve = |target: &Vec<f64>| {
        let mut solution = vec![0.0; columns];
        for k in (0..singular.nrows()).take_while(|&k| singular[k] > rcond * singular[0]) {
            let projection: f64 = svd.U().col(k).iter().zip(target).map(|(u, b)| u * b).sum();
            for (x, v) in solution.iter_mut().zip(svd.V().col(k).iter()) {
                *x += v * projection / singular[k];
            }
        }
        solution
    };
    Ok(targets.iter().map(solve).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(matrix: &[f64], target: &[f64], rcond: f64, expected: [f64; 2]) {
        let x = &least_squares(matrix, 2, &[target.to_vec()], rcond).unwrap()[0];
        assert!(
            (x[0] - expected[0]).abs() < 1e-9 && (x[1] - expected[1]).abs() < 1e-9,
            "{x:?}"
        );
    }

    #[test]
    fn fits_a_line() {
        check(
            &[1.0, 0.0, 1.0, 1.0, 1.0, 2.0],
            &[6.0, 0.0, 0.0],
            1e-12,
            [5.0, -3.0],
        );
    }

    #[test]
    fn takes_the_shortest_of_many_solutions() {
        check(&[1.0, 1.0, 2.0, 2.0], &[2.0, 4.0], 1e-12, [1.0, 1.0]);
        check(&[3.0, 4.0], &[25.0], 1e-12, [3.0, 4.0]);
        check(&[0.0, 0.0], &[1.0], 1e-12, [0.0, 0.0]);
    }

    #[test]
    fn drops_small_singular_values() {
        check(&[1.0, 0.0, 0.0, 1e-4], &[1.0, 1.0], 1e-3, [1.0, 0.0]);
        check(&[1.0, 0.0, 0.0, 1e-4], &[1.0, 1.0], 1e-5, [1.0, 1e4]);
    }

    #[test]
    fn refuses_bad_data() {
        assert!(least_squares(&[1.0], 1, &[vec![f64::NAN]], 0.0).is_err());
        assert!(least_squares(&[1.0], 1, &[vec![1.0, 2.0]], 0.0).is_err());
    }
}
