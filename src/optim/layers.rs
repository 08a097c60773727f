//! Takes a flat vector apart into its blocks, and puts it together again.

use candle_core::Tensor;

use crate::diagnostic::Result;
use crate::linalg::{SignIteration, matrix_sign};
use crate::network::{Block, Role};

/// A view of one block.
pub fn matrix(flat: &Tensor, block: &Block) -> Result<Tensor> {
    Ok(flat
        .narrow(0, block.offset, block.size())?
        .reshape((block.rows, block.columns))?)
}

/// Each hidden block with its matrix sign.
pub fn hidden_signs<'a>(
    blocks: &'a [Block],
    flat: &Tensor,
    iteration: SignIteration,
) -> Result<Vec<(&'a Block, Tensor)>> {
    let hidden = blocks.iter().filter(|block| block.role == Role::Hidden);
    let matrices = hidden
        .clone()
        .map(|block| matrix(flat, block))
        .collect::<Result<Vec<_>>>()?;
    Ok(hidden.zip(matrix_sign(&matrices, iteration)?).collect())
}

/// The flat vector, from a piece for every block in any order.
pub fn join(mut pieces: Vec<(&Block, Tensor)>) -> Result<Tensor> {
    pieces.sort_by_key(|(block, _)| block.offset);
    let flat = pieces
        .iter()
        .map(|(_, piece)| piece.flatten_all())
        .collect::<Result<Vec<_>, _>>()?;
    Ok(Tensor::cat(&flat, 0)?)
}
