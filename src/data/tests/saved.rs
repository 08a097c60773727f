//! Files as spreadsheets, solvers and people save them.

use super::*;

#[test]
fn exports_read_like_a_clean_table() {
    for file in [
        ",,x,u\n,,1,0.5\n,,2,-3\n",
        ",x,u\n0,1,0.5\n1,2,-3\n",
        "\"x\" \"u\"\n\"1\" 1 0.5\n\"2\" 2 -3\n",
        "x\tu\na\t1\t0.5\nb\t2\t-3\n",
        "id,x,u\na,1,0.5,\nb,2,-3,\n",
        "'x',“u”\n'1',０．５\n2,-3\n",
        "x/mm,u in m/s\n1,0.5\n2,-3\n",
        "x,u\nm,1/s\n1,0.5\n2,-3\n",
        "\"u\",\"Points:0\",\"Points:1\"\n0.5,1,0\n-3,2,0\n",
        "node,  x-coordinate,  u\n1,1,0.5\n2,2,-3\n",
        "TITLE = \"a\"\nVARIABLES = \"X\"\n\"U (m/s)\"\nZONE T=\"z\"\n I=2, F=POINT\n1 0.5\n2 -3\n",
        "variables=x,u\nZONE I=1\n1,0.5\nZONE I=1\n2,-3\n",
        "# Curve 0 of 1, 2 points\n# x u type\n1 0.5 i\n2 -3 i\n\n",
        "! x u\n1 0.5 # first\n// 2 is next\n2 -3\n",
        "x,u\n1,0.5 # a, b\n2,-3\n\u{1a}",
        "```csv\nx,u\n1,0.5\n2,-3\n```\n",
        "id,x,u\n#1,1,0.5\n#2,2,-3\n",
        "id,x,u\n#A1,1,0.5\n#B-2,2,-3\n",
        "#;x;u\n#01;1;0,5\n#02;2;-3\n",
        "x,u,\n1,0.5,7\n2,-3,\n",
        "# x, u\n1 0.5\n2 -3\n",
        "# x u\n1,0.5\n2,-3\n",
        "\"report\"\n(\"Time Step\" \"x\" \"u\")\n7 1 0.5\n8 2 -3\n",
        "kind,x,u\nmin,1,0.5\nmax,2,-3\n",
    ] {
        assert_eq!(columns(file, &xu()), [[1.0, 2.0], [0.5, -3.0]], "{file}");
    }
    assert_eq!(columns(b"x,u\n1,\x963\n", &xu()), [[1.0], [-3.0]]);
    assert_eq!(columns("x u\n1 -0.1-100\n", &xu()), [[1.0], [-1e-101]]);
    let vector = request(&["x[1]"], &["w[2]"]);
    assert_eq!(columns("W:0,W:1,Points_0\n1,2,3", &vector), [[3.0], [2.0]]);
}

#[test]
fn totals_and_footers_are_skipped_aloud() {
    for file in [
        "x,u\n1,0.5\n2,-3\nTotal,-2.5\n",
        "id,x,u\na,1,0.5\nb,2,-3\nAverage:,1.5,-1.25\n",
        "x,u\n1,0.5\n2,-3\nExported by Logger 3.1\n",
        "x,u\n1,0.5\n2,-3\n#3,4\n",
        "id,x,u\na,1,0.5\nb,2,-3\n# c,3,4\n",
        "id,x,u\na,1,0.5\nb,2,-3\nMax,,0.5\n",
    ] {
        let table = parse(file.as_bytes(), &xu()).unwrap();
        assert_eq!(table.coordinates, [[1.0, 2.0]]);
        assert!(table.notes[0].starts_with("skipped row 4"), "{file}");
    }
}

#[test]
fn labels_that_look_like_summaries_or_comments_lose_no_row() {
    for label in ["Max", "mean", "#A1", "%7"] {
        for rows in [
            "B2,0,1\n@,1,3\nB2,2,1\n@,3,3\n",
            "@,0,1\nB2,1,3\n@,2,1\nB2,3,3\n",
        ] {
            let rows = rows.replace('@', label);
            let mut headless = xu();
            headless.columns = vec![
                ("x".into(), Column::Position(2)),
                ("u".into(), Column::Position(3)),
            ];
            for (file, request) in [
                (format!("by,x,u\n{rows}"), xu()),
                (format!("by x u\n{}", rows.replace(',', " ")), xu()),
                (rows, headless),
            ] {
                assert_eq!(
                    columns(&file, &request),
                    [[0.0, 1.0, 2.0, 3.0], [1.0, 3.0, 1.0, 3.0]],
                    "{file}"
                );
                assert!(parse(file.as_bytes(), &request).unwrap().notes[0].contains(label));
            }
        }
    }
}

#[test]
fn a_row_that_may_be_either_is_refused() {
    for (rows, expected) in [
        (
            "a,1,5\nb,2,3\nMax,2,5\n",
            "row 4, labelled `Max`, may be data or a summary",
        ),
        ("a,1,5\nb,2,3\nMax,3,4\n", "row 4, labelled `Max`"),
        ("a,1,5\nTotal,2,3\nb,3,4\n", "row 3, labelled `Total`"),
        (
            "s1,1,5\n#s2,2,3\n#s3,3,4\n",
            "row 3, labelled `#s2`, may be data or a comment",
        ),
        ("1,1,5\n#2,2,3\n3,3,4\n", "row 3, labelled `#2`"),
        ("Ann,1,5\n#Bob,2,3\n", "row 3, labelled `#Bob`"),
    ] {
        refused(format!("id,x,u\n{rows}"), &xu(), expected);
    }
    let mut stored = xu();
    stored.stored = true;
    assert_eq!(
        columns("id,x,u\na,1,5\n#b,2,3\nMax,2,5\n", &stored),
        [[1.0], [5.0]]
    );
}

#[test]
fn headers_that_are_marked_as_text_read_back() {
    let mut file = Vec::new();
    let rows = [["x", "-y"], ["-1.5", "2"]].map(|row| row.map(String::from).to_vec());
    crate::files::cells::write(&mut file, rows).unwrap();
    assert_eq!(file, b"x,'-y\n-1.5,2\n");
    let mut request = xu();
    request.columns = vec![("u".into(), Column::Name("-y".into()))];
    assert_eq!(columns(file, &request), [[-1.5], [2.0]]);
}

#[test]
fn thousands_are_read_where_the_file_shows_them() {
    for file in [
        "x,u\n\"1,500\",\"-1,234.5\"\n2,0.125\n",
        "x;u\n1.500;-1.234,5\n2;0,125\n",
        "x;u\n1\u{a0}500;-1 234,5\n2;0,125\n",
        "x\tu\n1'500\t-1'234.5\n2\t0.125\n",
    ] {
        assert_eq!(columns(file, &xu()), [[1500.0, 2.0], [-1234.5, 0.125]]);
    }
    let blanks = columns("0,5 100,2\n1,5 200,2", &by_position(xu()));
    assert_eq!(blanks, [[0.5, 1.5], [100.2, 200.2]]);
    let notes = parse(b"x;u\n1.500;2\n", &xu()).unwrap().notes;
    assert!(notes[0].contains("`1.500` in row 2 is read as decimal"));
}

#[test]
fn what_is_doubtful_or_foreign_is_named() {
    for (file, expected) in [
        ("x,u\n1 m,5 K\n2,3\n", "`1 m` in row 2"),
        ("x,u\n#REF!,#REF!\n2,3\n", "`#REF!` in row 2"),
        ("x u\n1.0E+00-5.0E-01\n2 3\n4 5\n", "row 2 has 1 cell"),
        ("x,u\n1,2\nrestart\n2,3\n", "row 3 has 1 cell"),
        ("x,u,\n1,0,5\n2,-3,\n", "row 2 has 3 cells"),
        ("x,u\n1,50%\n", "`50%` in row 2"),
        ("x,u\n1,1.5-2\n", "`1.5-2` in row 2"),
        ("x\tu\n1\t1\t5\n2\t2\t5\n", "row 2 has 3 cells"),
        ("x;u;v\n1.250;1;0,5\n", "`1.250` in row 2 has a point"),
        ("x;u\n1.234,5;0.25\n", "but not in `0.25`"),
        ("VARIABLES = x u\nZONE F=BLOCK\n1 2\n3 4\n", "blocks"),
        ("[{\"x\": 1, \"u\": 2}]", "JSON"),
        ("version https://git-lfs.example\nsize 3\n", "Git LFS"),
        ("PK\x03\x04xl/workbook.xml PK\x05\x06", "Excel workbook"),
    ] {
        refused(file, &xu(), expected);
    }
    refused("1 m,5 K\n2,3\n4,5\n", &by_position(xu()), "`1 m` in row 1");
}

#[test]
fn numpy_types_of_either_byte_order_give_their_values() {
    let cases: [(&str, &[u8], [f64; 2]); 4] = [
        ("<f2", b"\x00\xc1\x01\x00", [-2.5, 2f64.powi(-24)]),
        (">f2", b"\x7b\xff\x3c\x00", [65504.0, 1.0]),
        (">i2", b"\x01\x00\xff\xff", [256.0, -1.0]),
        ("|b1", b"\x01\x00", [1.0, 0.0]),
    ];
    for (kind, values, expected) in cases {
        let header = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': (2,)}}\n");
        let file = raw_npy(&header, values);
        assert_eq!(columns(file, &request(&["x"], &[])), [expected]);
    }
}

#[test]
fn a_value_needs_only_its_own_coordinates() {
    let mut request = request(&["t", "x"], &["u", "k"]);
    (request.any_values, request.lacks) = (true, vec![vec![], vec![0]]);
    assert_eq!(parse(b"x,k\n1,2\n", &request).unwrap().absent, [0]);
    refused("x,k,u\n1,2,3\n", &request, "no column for `t`");
    let file = npz(&[
        ("t", vector(&[0.0, 1.0])),
        ("x", vector(&[0.0, 1.0, 2.0])),
        ("k", vector(&[5.0, 6.0, 7.0])),
    ]);
    assert_eq!(columns(file, &request)[2], [5.0, 6.0, 7.0, 5.0, 6.0, 7.0]);
}
