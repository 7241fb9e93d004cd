//! The modules of `src/` use only those below them in the architecture's table.

use std::fs;
use std::path::{Path, PathBuf};

use crate::rig::repository;

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        _ if path.file_stem().unwrap() == "tests" => Vec::new(),
        Ok(entries) => entries
            .flat_map(|entry| sources(&entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path.into()],
    }
}

#[test]
fn every_import_points_down() {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let table = page
        .lines()
        .skip_while(|line| !line.starts_with("| in `src/`"));
    let rows = table.skip(2).take_while(|line| !line.is_empty());
    let modules: Vec<_> = rows.map(|row| row.split('`').nth(1).unwrap()).collect();
    let folders = fs::read_dir(repository("src")).unwrap();
    assert_eq!(
        folders
            .filter(|it| it.as_ref().unwrap().path().is_dir())
            .count(),
        modules.len()
    );

    for (row, module) in modules.iter().enumerate() {
        for file in sources(&repository("src").join(module)) {
            let text = fs::read_to_string(&file).unwrap();
            for path in text.split("crate::").skip(1) {
                let is_group = path.starts_with('{');
                let ends: &[char] = if is_group { &[';'] } else { &[':', ';'] };
                let path = path.split(ends).next().unwrap();
                let mut names = path.split(|c: char| !c.is_alphanumeric() && c != '_');
                let above = names.find(|name| modules[..row].contains(name));
                assert_eq!(above, None, "{} uses a module above it", file.display());
            }
        }
    }
}
