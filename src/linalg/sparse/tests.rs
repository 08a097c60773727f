use faer::prelude::SolveLstsq;

use super::*;
use crate::random::Random;

/// Groups on a grid, with rows on one group, on neighbours and on all, beside faer's dense QR.
#[test]
fn it_solves_as_a_dense_factorisation_does() {
    let (side, width, shared, damping) = (4, 37, 2, 0.1);
    let group = |index: usize| Group {
        columns: index * width..(index + 1) * width,
        centre: [(index % side) as f64, (index / side) as f64, 0.0, 0.0],
    };
    let (count, mut touched) = (side * side, Vec::new());
    for index in 0..count {
        touched.push((20, vec![index]));
        touched.extend((index % side > 0).then(|| (13, vec![index - 1, index])));
        touched.extend((index >= side).then(|| (11, vec![index - side, index])));
    }
    touched.push((2, (0..count).collect()));
    let (mut rows, mut blocks) = (0, Vec::new());
    for (height, groups) in touched {
        blocks.push(RowBlock {
            rows: rows..rows + height,
            groups,
        });
        rows += height;
    }
    let (size, mut random) = (count * width + shared, Random::new(1));
    let pattern = Arc::new(Pattern::new(
        (0..count).map(group).collect(),
        blocks,
        count * width..size,
    ));
    let mut dense = Mat::from_fn(rows + size, size, |row, column| {
        if row == rows + column { damping } else { 0.0 }
    });
    for block in &pattern.blocks {
        let columns = block
            .groups
            .iter()
            .flat_map(|&it| group(it).columns)
            .chain(pattern.shared.clone());
        columns.for_each(|column| {
            block
                .rows
                .clone()
                .for_each(|row| dense[(row, column)] = random.normal())
        });
    }
    let entries = |index: usize| Entries {
        parts: (pattern.parts[index].iter())
            .map(|&(block, position)| {
                let rows = &pattern.blocks[block].rows;
                Mat::from_fn(rows.len(), width + shared, |row, k| {
                    match k.checked_sub(width) {
                        None => dense[(rows.start + row, index * width + k)],
                        Some(k) if position == 0 => dense[(rows.start + row, count * width + k)],
                        Some(_) => 0.0,
                    }
                })
            })
            .collect(),
        damping: vec![damping; width + shared],
    };
    let factors = SparseQr::new(&pattern, &entries, &|| false).unwrap();

    let right: Vec<f64> = (0..rows).map(|_| random.normal()).collect();
    let padded = Mat::from_fn(rows + size, 1, |row, _| {
        right.get(row).copied().unwrap_or(0.0)
    });
    let (expected, found) = (dense.qr().solve_lstsq(&padded), factors.solve(&right));
    (0..size).for_each(|k| assert!((found[k] - expected[(k, 0)]).abs() < 1e-10, "{k}"));

    let functional: Vec<f64> = (0..size).map(|_| random.normal()).collect();
    let (direct, adjoint) = (
        inner(&functional, &found),
        inner(&factors.sensitivities(&functional), &right),
    );
    assert!(
        (direct - adjoint).abs() < 1e-9 * direct.abs(),
        "{direct} and {adjoint}"
    );
}
