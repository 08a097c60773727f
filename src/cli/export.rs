//! `pdec export`: a trained model as a file that other programs run.

use std::path::PathBuf;

use serde_json::json;

use super::{Exit, Failure, Result, console, model};
use crate::diagnostic::Source;
use crate::export::{Exported, OPSET, onnx};
use crate::files::{draft, unwritable};
use crate::settings::Precision;

#[derive(clap::Args)]
pub struct Args {
    /// A run folder or a model file
    run: PathBuf,
    /// The ONNX file to write, with an input for each coordinate and an output for each field and each `output`
    #[arg(long, value_name = "FILE")]
    onnx: PathBuf,
    /// The type of its numbers; f32 is for runtimes without double
    #[arg(long, value_name = "NAME", default_value = "f64", value_parser = ["f32", "f64"])]
    precision: String,
    /// The mode of an eigenvalue problem, counted from 1 [default: 1]
    #[arg(long, value_name = "N")]
    mode: Option<usize>,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn export(args: &Args) -> Result<Exit> {
    let mut model = model::load(&args.run, args.mode, Some(&args.onnx))?;
    let precision = match args.precision.as_str() {
        "f32" => Precision::F32,
        _ => Precision::F64,
    };
    let source = Source::new(&model.spec.name, &model.spec.text);
    let Exported {
        bytes,
        outputs,
        warnings,
    } = onnx(&mut model, precision).map_err(Failure::within(&source))?;
    console::report(&source, &warnings);
    draft::replace(&args.onnx, &bytes).map_err(|cause| unwritable(&args.onnx, cause))?;

    let problem = &model.problem;
    let inputs: Vec<&str> = problem.coordinates.iter().map(|own| &*own.name).collect();
    let outputs: Vec<&str> = outputs.iter().map(String::as_str).collect();
    let name = args.onnx.display().to_string();
    if args.json {
        console::json(&json!({
            "output": name,
            "inputs": inputs,
            "outputs": outputs,
            "precision": args.precision,
            "opset": OPSET,
            "bytes": bytes.len(),
        }))?;
    } else {
        let (inputs, outputs) = (listed(&inputs), listed(&outputs));
        console::output(|out| writeln!(out, "wrote {name}: ({inputs}) → ({outputs})"))?;
    }
    Ok(Exit::Done)
}

fn listed(names: &[&str]) -> String {
    match names {
        [first, .., last] if names.len() > 8 => format!("{first}, …, {last}"),
        _ => names.join(", "),
    }
}
