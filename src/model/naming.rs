//! A device's model: a name that cards share when they are alike, whatever their driver's version.

use super::Text;

/// The board's name, else the device's. One that unlike chips share gets the chip's name too.
pub fn model_name(name: &Text, board: Option<&Text>) -> Text {
    let model = board.cloned().unwrap_or_else(|| without_versions(name));
    let chip = match board {
        // ROCm appends its options, as in `gfx90a:sramecc+:xnack-`.
        Some(_) => name.split(':').next(),
        None => mesas_chip(name),
    };
    match chip.filter(|chip| is_generic(&model) && !model.contains(chip)) {
        Some(chip) => format!("{model} ({chip})").into(),
        None => model,
    }
}

/// `AMD Radeon(TM) Graphics`, `AMD Radeon R9 200 Series`; not `AMD Radeon 780M Graphics`.
fn is_generic(model: &str) -> bool {
    let is_vague = model.ends_with("Graphics") || model.contains("Unknown");
    model.ends_with("Series")
        || (is_vague && !model.contains(|character: char| character.is_ascii_digit()))
}

/// From `AMD Radeon Graphics (radeonsi, renoir, LLVM 15.0.6, DRM 3.49)`.
fn mesas_chip(name: &str) -> Option<&str> {
    let (_, bracket) = name.rsplit_once(" (").filter(|_| name.contains("DRM"))?;
    let chip = bracket.split(", ").find(|&word| word != "radeonsi");
    chip.filter(|word| !word.contains(' '))
}

/// A device's name without version numbers. Mesa rewords the brackets that hold them from
/// release to release, so such a bracket goes whole.
fn without_versions(name: &Text) -> Text {
    let (mut kept, mut bracket, mut depth) = (String::new(), String::new(), 0_usize);
    for character in name.chars() {
        depth += usize::from(character == '(');
        if depth == 0 {
            kept.push(character);
            continue;
        }
        bracket.push(character);
        depth -= usize::from(character == ')');
        if depth == 0 {
            let closed = std::mem::take(&mut bracket);
            let versioned = closed.split([' ', ',', '/', '(', ')']).any(is_version);
            kept += if versioned { " " } else { &closed };
        }
    }
    // A name that was cut short leaves its bracket open: what follows is versions.
    let words = kept.split_whitespace().filter(|word| !is_version(word));
    let model = Text::new(words.collect::<Vec<_>>().join(" "));
    if model.is_empty() {
        name.clone()
    } else {
        model
    }
}

/// `3.64`, `v1.2`, `6.17.9-2-generic`; not `2.30GHz`.
fn is_version(word: &str) -> bool {
    let word = word.strip_prefix('v').unwrap_or(word);
    let rest = word.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let numbers = word[..word.len() - rest.len()].split('.');
    match numbers.filter(|number| !number.is_empty()).count() {
        0 | 1 => false,
        2 => !rest.starts_with(char::is_alphabetic),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_loses_versions_and_nothing_else() {
        for (name, model) in [
            (
                "AMD Radeon RX 6700 XT (radeonsi, navi22, LLVM 21.1.5, DRM 3.64, 6.17.9-2-cachyos)",
                "AMD Radeon RX 6700 XT",
            ),
            ("AMD TAHITI (DRM 2.43.0 / 4.4.0 (git), LLVM", "AMD TAHITI"),
            ("llvmpipe (LLVM 15.0.6, 256 bits)", "llvmpipe"),
            ("Gallium 0.4 on NV92", "Gallium on NV92"),
            ("1.0", "1.0"),
        ] {
            assert_eq!(&*model_name(&name.into(), None), model);
        }
        for name in [
            "Intel(R) Core(TM) i5-2410M CPU @ 2.30GHz",
            "Intel(R) HD Graphics 4600 (HSW GT2)",
            "NVIDIA A100 MIG 1g.5gb",
        ] {
            assert_eq!(&*model_name(&name.into(), None), name);
        }
    }

    #[test]
    fn a_generic_name_gets_its_chip() {
        for (name, board, model) in [
            (
                "gfx1036",
                Some("AMD Radeon(TM) Graphics"),
                "AMD Radeon(TM) Graphics (gfx1036)",
            ),
            (
                "gfx942:sramecc+:xnack-",
                Some("AMD Radeon Graphics"),
                "AMD Radeon Graphics (gfx942)",
            ),
            (
                "Hawaii",
                Some("AMD Radeon R9 200 Series"),
                "AMD Radeon R9 200 Series (Hawaii)",
            ),
            (
                "AMD Radeon Graphics (radeonsi, renoir, LLVM 15.0.6, DRM 3.49)",
                None,
                "AMD Radeon Graphics (renoir)",
            ),
            ("gfx906", Some("AMD Radeon VII"), "AMD Radeon VII"),
            (
                "gfx1103",
                Some("AMD Radeon 780M Graphics"),
                "AMD Radeon 780M Graphics",
            ),
            (
                "AMD Ryzen 7 5700G with Radeon Graphics",
                None,
                "AMD Ryzen 7 5700G with Radeon Graphics",
            ),
        ] {
            assert_eq!(
                &*model_name(&name.into(), board.map(Text::from).as_ref()),
                model
            );
        }
    }
}
