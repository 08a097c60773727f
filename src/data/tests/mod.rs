mod binary;
mod saved;

use std::io::{Cursor, Write};

use npyz::{Order, WriterBuilder};

use super::*;

fn request(coordinates: &[&str], values: &[&str]) -> Request {
    let owned = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
    let file = File::Path("unused".into());
    Request::new(file, owned(coordinates), owned(values))
}

fn xu() -> Request {
    request(&["x"], &["u"])
}

fn by_position(mut request: Request) -> Request {
    let names = request.coordinates.iter().chain(&request.values).cloned();
    request.columns = names.zip((1..).map(Column::Position)).collect();
    request
}

/// The coordinates' columns, then those of the values that are present.
fn columns(bytes: impl AsRef<[u8]>, request: &Request) -> Vec<Vec<f64>> {
    let bytes = bytes.as_ref();
    let table = parse(bytes, request)
        .unwrap_or_else(|error| panic!("{}: {}", String::from_utf8_lossy(bytes), error.message));
    table
        .coordinates
        .into_iter()
        .chain(table.values.into_iter().flatten())
        .collect()
}

#[track_caller]
fn refused(bytes: impl AsRef<[u8]>, request: &Request, expected: &str) {
    let message = parse(bytes.as_ref(), request).unwrap_err().message;
    assert!(message.contains(expected), "{message}");
}

fn npy(shape: &[u64], order: Order, values: &[f64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let options = npyz::WriteOptions::new()
        .default_dtype()
        .shape(shape)
        .order(order);
    let mut writer = options.writer(&mut bytes).begin_nd().unwrap();
    writer.extend(values.iter().copied()).unwrap();
    writer.finish().unwrap();
    bytes
}

fn raw_npy(header: &str, values: &[u8]) -> Vec<u8> {
    let length = [header.len() as u8, 0];
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), values].concat()
}

fn vector(values: &[f64]) -> Vec<u8> {
    npy(&[values.len() as u64], Order::C, values)
}

fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        let options = zip::write::SimpleFileOptions::default();
        archive.start_file(format!("{name}.npy"), options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn files_as_people_save_them_read_like_a_clean_one() {
    let clean = "x,u\n0,1.5\n0.25,-2\n";
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    };
    let mut files = vec![
        utf16(&format!("\u{feff}{clean}"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{clean}"), u16::to_be_bytes),
        b"x (\xb5m),u (\xb0C)\n0,1.5\n0.25,-2".to_vec(),
    ];
    let texts = [
        clean,
        "\u{feff}x,u\r\n0,1.5\r\n0.25,-2\r\n",
        "x,u\r0,1.5\r0.25,-2",
        "sep=;\nx;u\n0;1,5\n0,25;-2\n",
        "x\tu (m/s)\n0\t1,5\n0,25\t−2\n",
        "x,u\n0,\"1,5\"\n\"0,25\",-2\n",
        "  x [m]   u (kg/(m s))\n  0   1.5D0\n 2.5E-1 -2\n",
        "# x u\n0 1,5\n0,25 -2\n",
        "Plot of u along x, run 3\nRun,3\n\n,\nX , U\n(m),(K)\n0 , 1.5\n\n,\n0.25 , -2\n# end",
        ",u,note,x,\n0,1.5,\"a, \"\"b\"\"\nc\",0,\n1,-2,5\" pipe,0.25,\n",
        "\"x\", \"a, b\" , \"u\"\n0, \"c, d\", 1.5\n0.25, e, -2\n",
        "note,x,u\n\"open,0,1.5\n\"b\",0.25,-2\n",
        "x,u,note\n0,1.5,\"open\n0.25,-2,b\n",
        "x,u,note\n0,1.5\nx,u,note\n0.25,-2,ok\n",
        "| x | u |\n|---|---|\n| 0 | 1.5 |\n| 0.25 | -2 |\n",
    ];
    files.extend(texts.map(|text| text.as_bytes().to_vec()));
    for file in files {
        assert_eq!(columns(file, &xu()), [[0.0, 0.25], [1.5, -2.0]]);
    }
}

#[test]
fn a_header_tells_decimal_commas_from_separators() {
    let x = request(&["x"], &[]);
    assert_eq!(columns("x\n0,5\n1\n1,25\n", &x), [[0.5, 1.0, 1.25]]);
    assert_eq!(columns("x,y\n0,5\n1,25\n", &x), [[0.0, 1.0]]);
}

#[test]
fn columns_without_names_go_by_position() {
    let request = by_position(xu());
    for file in [
        "0,1\n2,3\n",
        "# u against x\n0\t1\n2\t3",
        "a b\n0,0 1,0\n2,0 3,0",
        "Run 7\n0;1\n2;3",
    ] {
        assert_eq!(columns(file, &request), [[0.0, 2.0], [1.0, 3.0]]);
    }
    let matrix = npy(&[2, 2], Order::C, &[0.0, 1.0, 2.0, 3.0]);
    assert_eq!(columns(matrix, &request), [[0.0, 2.0], [1.0, 3.0]]);
    refused("0,oops\n2,3\n4,5\n", &request, "`oops` in row 1, column 2");
}

#[test]
fn faults_in_text_name_their_row() {
    for (file, expected) in [
        ("", "empty"),
        ("x,u\n", "no row holds numbers"),
        ("0,1\n2,3\n", "have no names"),
        ("x,v\n0.5,1\n", "no column for `u`; it has `x`, `v`"),
        ("x,u,u\n0,1,2\n", "columns 2 (`u`) and 3 (`u`)"),
        ("x,u\n\n0,1\n1,2 K\n", "`2 K` in row 4, column `u`"),
        (
            "x,u\n0,1\n,2\n",
            "row 3 has no finite value for the coordinate `x`",
        ),
        ("x,u\n#DIV/0!,1\n1,2\n", "`#DIV/0!` in row 2"),
        ("x,u\n0,1\n####,2\n", "`####` in row 3"),
        ("x,u\n0,1\n1,1e999\n", "infinite in row 3"),
        (
            "x,u\n0,5,1,5\n",
            "row 2 has 4 cells, but the header in row 1 has 2",
        ),
        ("x,a,u\n0,1,2\n1,2\n", "row 3 has 2 cells"),
        ("x\tu\n0\t1,234\n", "decimals or thousands"),
        ("x;u\n0,5;1.234\n", "has a point"),
        ("MATLAB 5.0 MAT-file", "cut short"),
    ] {
        refused(file, &xu(), expected);
    }
}

#[test]
fn case_is_ignored_only_where_no_column_would_serve_twice() {
    let request = request(&["t", "x"], &["T"]);
    let table = parse(b"X,t,T\n0,1,2\n", &request).unwrap();
    assert_eq!(table.coordinates, [[1.0], [0.0]]);
    assert_eq!(table.notes, ["`x` is read from the column `X`"]);
    refused("x,T\n0,2\n", &request, "no column for `t`");
}

#[test]
fn options_rename_and_supply() {
    let mut request = request(&["t", "x[1]"], &["u", "v"]);
    request.any_values = true;
    request.columns = vec![("u".into(), Column::Name("v".into()))];
    request.at = vec![("t".into(), 10.0)];
    assert_eq!(
        columns("x[2],x[1] (m),v\n0,1,2\n", &request),
        [[10.0], [1.0], [2.0]]
    );
    refused("t,x[1],v\n0,1,2\n", &request, "the file has its own");
}

#[test]
fn comsol_headings_supply_the_time() {
    let file = "% Nodes: 2\n% Description: u\n% X   u (1) @ t=0   u (1) @ t=0.1\n0 1 2\n5 3 4\n";
    let expected = [
        [0.0, 0.0, 0.1, 0.1],
        [0.0, 5.0, 0.0, 5.0],
        [1.0, 3.0, 2.0, 4.0],
    ];
    assert_eq!(columns(file, &request(&["t", "x"], &["u"])), expected);
}

#[test]
fn complex_values_come_from_one_column_or_two() {
    let parts = request(&["x"], &["real(h)", "imag(h)"]);
    for file in [
        "x,h\n0,1.5\n1,-2e-1+3e+1i\n",
        "x;h (V)\n0;1,5 + 0i\n1;-0,2 + 30i\n",
        "# x h\n (0+0j)  (1.5+-0j)\n (1+0j)  (-0.2+30j)\n",
        "x,imag(h),real(h)\n0,0,1.5\n1,30,-0.2\n",
    ] {
        assert_eq!(
            columns(file, &parts),
            [[0.0, 1.0], [1.5, -0.2], [0.0, 30.0]]
        );
    }
    refused("x,real(h)\n0,1\n", &parts, "no column for `imag(h)`");
    refused(
        "x,u\n0,1\n1,2i\n",
        &xu(),
        "`u` is real, but row 3 is complex",
    );
}

#[test]
fn grids_are_matched_by_length_in_any_order() {
    let (by_rows, by_columns) = (
        [0.0, 1.0, 2.0, 10.0, 11.0, 12.0],
        [0.0, 10.0, 1.0, 11.0, 2.0, 12.0],
    );
    for u in [
        npy(&[2, 3], Order::C, &by_rows),
        npy(&[3, 2], Order::C, &by_columns),
        npy(&[2, 1, 3], Order::Fortran, &by_columns),
    ] {
        let x = npy(&[3, 1], Order::C, &[0.0, 1.0, 2.0]);
        let file = npz(&[
            ("u", u),
            ("t", vector(&[0.0, 10.0])),
            ("x", x),
            ("junk", vec![1]),
        ]);
        let [t, x, u] = &columns(file, &request(&["t", "x"], &["u"]))[..] else {
            panic!()
        };
        assert_eq!(u.len(), 6);
        assert!((0..6).all(|i| u[i] == t[i] + x[i]));
    }
}

#[test]
fn a_square_grid_needs_its_axes() {
    let u = npy(&[2, 2], Order::C, &[0.0, 10.0, 1.0, 11.0]);
    let file = npz(&[
        ("t", vector(&[0.0, 10.0])),
        ("x", vector(&[0.0, 1.0])),
        ("u", u),
    ]);
    assert_eq!(
        columns(&file, &request(&["t", "x"], &[]))[1],
        [0.0, 1.0, 0.0, 1.0]
    );
    let mut request = request(&["t", "x"], &["u"]);
    refused(&file, &request, "could be either");
    request.axes = vec!["x".into(), "t".into()];
    assert_eq!(columns(&file, &request)[2], [0.0, 1.0, 10.0, 11.0]);
}

#[test]
fn damaged_and_oversized_arrays_are_refused() {
    let file = |u: &[u8]| npz(&[("x", vector(&[0.0, 1.0])), ("u", u.to_vec())]);
    let (whole, long) = (vector(&[1.0, 2.0]), vector(&[1.0; 3]));
    refused(file(&long), &xu(), "`x` is 2 long, `u` is 3 long");
    refused(file(&whole[..whole.len() - 1]), &xu(), "cut short");
    refused(&file(&whole)[..100], &xu(), "cut short");
    let header = "{'descr': '<f8', 'fortran_order': False, 'shape': (9999999999, 9999999999)}\n";
    refused(file(&raw_npy(header, &[])), &xu(), "limit of 1 billion");
}
