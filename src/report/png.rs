//! Writes pixels as a PNG. Plotters can write only straight to a path, where a kill would tear the file.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;

const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
/// Eight bits each of red, green and blue, and no interlacing.
const FORMAT: [u8; 5] = [8, 2, 0, 0, 0];
/// Marks a row that is stored as its difference from the row above.
const UP: u8 = 2;

/// `pixels` are rows of `width` triples.
pub fn write(out: &mut dyn Write, pixels: &[u8], width: usize) -> io::Result<()> {
    let (rows, black) = (pixels.chunks(3 * width), vec![0; 3 * width]);
    let size = [width, rows.len()].map(|side| (side as u32).to_be_bytes());
    let mut data = ZlibEncoder::new(Vec::new(), Compression::fast());
    for (row, above) in rows.clone().zip([&black[..]].into_iter().chain(rows)) {
        let differences = row.iter().zip(above).map(|(a, b)| a.wrapping_sub(*b));
        data.write_all(&[UP].into_iter().chain(differences).collect::<Vec<_>>())?;
    }
    out.write_all(SIGNATURE)?;
    chunk(out, b"IHDR", &[size.as_flattened(), &FORMAT].concat())?;
    chunk(out, b"IDAT", &data.finish()?)?;
    chunk(out, b"IEND", &[])
}

fn chunk(out: &mut dyn Write, kind: &[u8], data: &[u8]) -> io::Result<()> {
    let body = [kind, data].concat();
    out.write_all(&(data.len() as u32).to_be_bytes())?;
    out.write_all(&body)?;
    out.write_all(&crc32fast::hash(&body).to_be_bytes())
}
