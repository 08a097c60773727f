//! Moves an optimizer's state to and from named tensors.

use candle_core::{DType, Device, Tensor};

use crate::diagnostic::{Diagnostic, Result};

fn misfit(name: &str) -> Diagnostic {
    let message = format!("the checkpoint holds no `{name}` that fits this optimizer and network");
    Diagnostic::error("checkpoint", message)
        .help("resume with the network, optimizer and precision that it was saved with")
}

/// Replaces `slot` by the saved tensor of that name, which must be of the same shape and type.
pub fn restore(state: &[(String, Tensor)], name: &str, slot: &mut Tensor) -> Result<()> {
    *slot = saved(state, name, slot.dims(), slot.dtype())?.to_device(slot.device())?;
    Ok(())
}

/// The tensor of that name, shape and type.
pub fn saved<'a>(
    state: &'a [(String, Tensor)],
    name: &str,
    dims: &[usize],
    dtype: DType,
) -> Result<&'a Tensor> {
    let fits = |saved: &Tensor| saved.dims() == dims && saved.dtype() == dtype;
    let found = state.iter().find(|(key, saved)| key == name && fits(saved));
    Ok(&found.ok_or_else(|| misfit(name))?.1)
}

/// Copies lists of numbers into tensors.
pub fn save_numbers(lists: &[(&str, &[f64])]) -> Vec<(String, Tensor)> {
    // A slice always makes a vector on the host.
    let each = |&(name, list): &(&str, &[f64])| {
        Some((name.to_owned(), Tensor::new(list, &Device::Cpu).ok()?))
    };
    lists.iter().filter_map(each).collect()
}

/// Fills `slot` from the saved list of that name and length.
pub fn restore_numbers(state: &[(String, Tensor)], name: &str, slot: &mut [f64]) -> Result<()> {
    slot.copy_from_slice(&saved(state, name, &[slot.len()], DType::F64)?.to_vec1()?);
    Ok(())
}

pub fn saved_steps(state: &[(String, Tensor)]) -> Result<usize> {
    Ok(saved(state, "steps", &[1], DType::F64)?.to_vec1::<f64>()?[0] as usize)
}
