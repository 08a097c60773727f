//! Kinds of file that are often given by mistake, so that a refusal can name them.

const UNPACK: &str = "unpack it first";
const SHEET: &str = "save the sheet as CSV";
const SURFACE: &str = "for a shape, export its surface as STL; for values, save them as CSV";
const PLAIN: &str = "save it as plain text";
pub const SAVE_AS: &str = "save the data as CSV or as NumPy's `.npz`";

/// How a file starts, what it is, and the way out.
const STARTS: [(&[u8], &str, &str); 19] = [
    (b"$MeshFormat", "a Gmsh mesh", SURFACE),
    (b"ISO-10303-21", "a STEP file", SURFACE),
    (b"CDF\x05", "a classic NetCDF file", SAVE_AS),
    (b"# vtk DataFile", "a VTK file", SAVE_AS),
    (b"\x1f\x8b", "a gzip file", UNPACK),
    (b"BZh9", "a bzip2 file", UNPACK),
    (b"\xfd7zXZ", "an xz file", UNPACK),
    (b"\x28\xb5\x2f\xfd", "a Zstandard file", UNPACK),
    (b"7z\xbc\xaf", "a 7-Zip file", UNPACK),
    (
        b"\xd0\xcf\x11\xe0",
        "an old Excel or Word file",
        "save it as `.xlsx`, as CSV or as plain text",
    ),
    (b"{\\rtf", "a Rich Text file", PLAIN),
    (b"%PDF-", "a PDF file", PLAIN),
    (b"PAR1\x15", "a Parquet file", SAVE_AS),
    (b"CDF\x01", "a classic NetCDF file", SAVE_AS),
    (b"CDF\x02", "a classic NetCDF file", SAVE_AS),
    (b"\x80\x04\x95", "a Python pickle", SAVE_AS),
    (b"\x80\x05\x95", "a Python pickle", SAVE_AS),
    (
        b"version https://git-lfs",
        "a Git LFS pointer",
        "fetch the file itself with `git lfs pull`",
    ),
    (
        b"<!DOCTYPE html",
        "a web page",
        "download the file itself, from its raw link",
    ),
];

/// The same for a ZIP file, by a name in it. The last stands for all others.
const MEMBERS: [(&[u8], &str, &str); 4] = [
    (b"xl/workbook", "an Excel workbook", SHEET),
    (b"word/document", "a Word file", PLAIN),
    (b"content.xml", "an OpenDocument file", SHEET),
    (b"PK", "a ZIP file", UNPACK),
];

/// What a file is, as "a gzip file", and the way out. None for any that `pdec` may read.
pub fn kind(bytes: &[u8]) -> Option<(&'static str, &'static str)> {
    // A ZIP file lists its names at its end.
    let end = &bytes[bytes.len().saturating_sub(1 << 16)..];
    let holds = |name: &[u8]| end.windows(name.len()).any(|place| place == name);
    let known = if bytes.starts_with(b"PK\x03\x04") {
        let is_whole = holds(b"PK\x05\x06");
        (MEMBERS.iter()).find(|member| is_whole && !holds(b".npy") && holds(member.0))
    } else {
        STARTS.iter().find(|start| bytes.starts_with(start.0))
    };
    known.map(|&(_, kind, help)| (kind, help))
}
