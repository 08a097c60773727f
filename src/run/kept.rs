//! The files of a run folder, in memory.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::folder::{self, CHECKPOINT, CONFIG, Folder, HISTORY, MODEL, PICTURE, REPORT, SUMMARY};
use super::pictures::Pictures;
use super::storage::read_model;
use crate::diagnostic::{Diagnostic, Result};
use crate::files;
use crate::model::Model;

/// In the order of writing. The summary vouches for the model, so it comes after it.
const NAMES: [&str; 7] = [CHECKPOINT, MODEL, CONFIG, HISTORY, SUMMARY, PICTURE, REPORT];

#[derive(Default)]
pub struct Kept {
    files: BTreeMap<String, Vec<u8>>,
    /// Until they are asked for, since they may take longer than the solve.
    pub(super) pictures: Option<Pictures>,
}

impl Kept {
    /// A run folder, or a model file alone.
    pub fn load(path: &Path) -> Result<Self> {
        let read = |path: &Path| {
            fs::read(path).map_err(|error| {
                Diagnostic::error("read", format!("cannot read `{}`: {error}", path.display()))
            })
        };
        // This names a file of another kind before it gets into memory.
        super::load_model(path)?;
        let mut kept = Self::default();
        if !path.is_dir() {
            kept.put(MODEL, read(path)?);
            return Ok(kept);
        }
        for name in NAMES.into_iter().filter(|name| path.join(name).exists()) {
            kept.put(name, read(&path.join(name))?);
        }
        Ok(kept)
    }

    pub(super) fn put(&mut self, name: &str, content: impl Into<Vec<u8>>) {
        self.files.insert(name.to_owned(), content.into());
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.files.get(name)?).ok()
    }

    /// A run that has not ended has only its checkpoint.
    pub fn model(&self) -> Result<Model> {
        let bytes = self.files.get(MODEL).or(self.files.get(CHECKPOINT));
        read_model(Path::new(MODEL), &mut bytes.map_or(&[][..], |it| it))
    }

    pub fn report(&mut self) -> Option<&str> {
        self.draw();
        self.text(REPORT)
    }

    fn draw(&mut self) {
        let Some(mut pictures) = self.pictures.take() else {
            return;
        };
        match pictures.png() {
            Ok(png) => self.put(PICTURE, png),
            Err(error) => pictures.warnings.push(error),
        }
        self.put(REPORT, pictures.page());
    }

    /// Writes them as `run` would have. With `force`, an earlier run stays whole until this one's first file is.
    pub fn save(&mut self, path: &Path, force: bool) -> Result<()> {
        let model = self.model()?;
        let stored = self
            .files
            .get(CHECKPOINT)
            .map(|bytes| read_model(Path::new(CHECKPOINT), &mut &bytes[..]))
            .transpose()?;
        files::spare(
            &stored.as_ref().unwrap_or(&model).spec.files(&model.problem),
            folder::own_files(path),
        )?;
        let folder = Folder::create(path, force)?;
        self.draw();
        if let Some(mut summary) = self
            .text(SUMMARY)
            .and_then(|it| serde_json::from_str::<serde_json::Map<_, _>>(it).ok())
        {
            summary.insert("out".to_owned(), path.display().to_string().into());
            self.put(
                SUMMARY,
                format!("{:#}\n", serde_json::Value::Object(summary)),
            );
        }
        folder.check_room(&Vec::from_iter(
            self.files.values().map(|it| it.len() as u64),
        ))?;
        let mut present = NAMES
            .into_iter()
            .filter_map(|name| Some((name, self.files.get(name)?)));
        let Some((first, content)) = present.next() else {
            return Ok(());
        };
        folder.write(first, content)?;
        NAMES
            .into_iter()
            .rev()
            .filter(|&name| name != first)
            .try_for_each(|name| folder.remove(name))?;
        present.try_for_each(|(name, content)| folder.write(name, content))
    }

    pub fn bytes(&mut self) -> Vec<u8> {
        self.draw();
        postcard::to_stdvec(&self.files).unwrap_or_default()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let files = postcard::from_bytes(bytes)
            .map_err(|_| Diagnostic::error("damaged-model", "these bytes hold no run"))?;
        Ok(Self {
            files,
            pictures: None,
        })
    }
}
