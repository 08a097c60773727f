use std::fs;
use std::path::Path;

use super::*;
use crate::data::{self, Blocks, File, Request};

fn layout(names: &[&str], counts: &[usize]) -> Layout {
    let axis = |(index, &count): (usize, &usize)| Axis {
        kind: if index == 0 { Kind::Time } else { Kind::Space },
        count: Some(count),
    };
    Layout {
        names: names.iter().map(|name| name.to_string()).collect(),
        axes: counts.iter().enumerate().map(axis).collect(),
        rows: Rows::Grid,
        angles: None,
    }
}

/// Writes `all` in chunks of `size` rows.
fn write(path: &Path, layout: &Layout, all: &Chunk, size: usize) {
    let mut file = Target::new(path).unwrap().open(layout).unwrap();
    let count = all.nodes.len();
    for start in (0..count).step_by(size) {
        let rows = start..count.min(start + size);
        file.push(&all.slice(rows)).unwrap();
    }
    file.finish().unwrap();
}

fn request(path: &Path, coordinates: &[&str]) -> Request {
    let names = coordinates.iter().map(|name| name.to_string()).collect();
    Request::new(File::Path(path.to_owned()), names, Vec::new())
}

#[test]
fn written_files_read_back_to_the_same_bits() {
    let all = Chunk {
        columns: vec![
            vec![0.1 + 0.2, -1e-300, 1.0],
            vec![std::f64::consts::PI, f64::MAX, 5e-324],
        ],
        nodes: vec![0, 1, 2],
    };
    let names = ["t", "max(u, 0)"];
    let folder = tempfile::tempdir().unwrap();
    for name in ["values.csv", "values.NPZ"] {
        let path = folder.path().join(name);
        write(&path, &layout(&names, &[3]), &all, 2);
        let table = data::read(&request(&path, &names)).unwrap();
        assert_eq!(table.coordinates, all.columns);
    }
}

#[test]
fn no_file_depends_on_where_the_chunks_end() {
    let nodes: Vec<usize> = (0..3 * 5 * 4).filter(|node| node % 20 != 9).collect();
    let values: [fn(usize) -> usize; 4] = [|n| n / 20, |n| n / 4 % 5, |n| n % 4, |n| n * n];
    let column = |value: &fn(usize) -> usize| nodes.iter().map(|&n| value(n) as f64).collect();
    let all = Chunk {
        columns: values.iter().map(column).collect(),
        nodes,
    };
    let layout = layout(&["t", "x", "y", "u"], &[3, 5, 4]);
    let files = |size: usize| {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a.csv", "a.npz", "a.vtu", "a.pvd"] {
            write(&folder.path().join(name), &layout, &all, size);
        }
        let entries = fs::read_dir(folder.path()).unwrap().map(Result::unwrap);
        let mut files: Vec<_> = entries
            .map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap()))
            .collect();
        files.sort();
        files
    };
    let whole = files(100);
    assert_eq!(whole.len(), 4 + 3);
    assert!(whole == files(1) && whole == files(7) && whole == files(19));
    // The missing node takes four of a time's twelve quads with it.
    let text = |index: usize| String::from_utf8_lossy(&whole[index].1);
    assert!(text(3).contains(r#"NumberOfPoints="57" NumberOfCells="16""#));
    assert!(text(5).contains(r#"NumberOfPoints="19" NumberOfCells="8""#));
}

#[test]
fn names_stay_text_in_a_header() {
    let names = ["t", "=1+1", "@a,b", "say \"x\"", "-u"];
    let mut text = Vec::new();
    let chunk = Chunk {
        columns: [0.0, f64::NAN, f64::NEG_INFINITY, 1e-7, 1e21]
            .map(|value| vec![value])
            .into(),
        nodes: vec![0],
    };
    let mut writer = Csv::new(&mut text, &layout(&names, &[1]));
    writer.push(&chunk).unwrap();
    assert_eq!(
        String::from_utf8(text).unwrap(),
        "t,'=1+1,\"'@a,b\",\"say \"\"x\"\"\",'-u\n0.0,NaN,-inf,1e-7,1e21\n"
    );
}

#[test]
fn an_unfinished_file_leaves_the_old_one() {
    let folder = tempfile::tempdir().unwrap();
    let chunk = Chunk {
        columns: vec![vec![0.0, 1.0]],
        nodes: vec![0, 1],
    };
    for name in ["a.csv", "a.npz", "a.vtu", "a.pvd"] {
        let path = folder.path().join(name);
        fs::write(&path, "old").unwrap();
        let target = Target::new(&path).unwrap();
        let mut file = target.open(&layout(&["t"], &[2])).unwrap();
        file.push(&chunk).unwrap();
        drop(file);
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 4);
}

#[test]
fn a_large_file_reads_in_blocks_as_it_does_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("points.csv");
    let mut text = "\u{feff}# probes\r\nnote;X (m)\r\n".to_owned();
    let note = format!("\"two\r\nlines{}\"", ".".repeat(300));
    for row in 0..7000 {
        text += &format!("{note};{row},5\r\n");
    }
    fs::write(&path, &text).unwrap();
    let request = request(&path, &["x"]);
    let in_blocks = || -> crate::diagnostic::Result<_> {
        let (mut blocks, mut tables) = (Blocks::open(request.clone())?, Vec::new());
        while let Some(table) = blocks.next_block()? {
            tables.push(table);
        }
        Ok(tables)
    };
    let (whole, tables) = (data::read(&request).unwrap(), in_blocks().unwrap());
    assert!(tables.len() > 2 && whole.count == 7000);
    let points = tables.iter().flat_map(|table| &table.coordinates[0]);
    assert!(points.eq(&whole.coordinates[0]));
    assert!((tables.iter().flat_map(|table| &table.lines)).eq(&whole.lines));
    assert!((tables.iter().flat_map(|table| &table.notes)).eq(&whole.notes));

    fs::write(&path, text + "last;oops").unwrap();
    let message = in_blocks().unwrap_err().message;
    assert!(message.contains("`oops` in row 14003"), "{message}");
}
