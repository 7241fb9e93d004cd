use std::collections::BTreeSet;

use proptest::prelude::*;

use crate::fixtures::{report, round, seeded};
use crate::model::{Enumeration, Properties, Settings};
use crate::properties::{self, EXTENSIONS, Property};
use crate::state::State;

const EVERY_EXTENSION: &[u8] =
    b"cl_khr_device_uuid cl_khr_pci_bus_info cl_nv_device_attribute_query \
    cl_amd_device_attribute_query cl_khr_fp16 cl_khr_fp64 cl_khr_fp64 ";

/// Mostly of a length that some property accepts, and rich in what the text format reacts to.
fn reply() -> impl Strategy<Value = Option<Vec<u8>>> {
    let byte = || {
        prop_oneof![
            any::<u8>(),
            prop::sample::select(&b"\0\0\x01\xff\"\\\n\r{},=() 1."[..])
        ]
    };
    let length = prop_oneof![prop::sample::select(&[4_usize, 8, 16, 24][..]), 0..40_usize];
    prop::option::weighted(
        0.9,
        length.prop_flat_map(move |length| prop::collection::vec(byte(), length)),
    )
}

fn answers(rows: &'static [Property]) -> impl Strategy<Value = Properties> {
    prop::collection::vec(reply(), rows.len()).prop_map(move |mut replies| {
        properties::collect(rows, |code| {
            let reply = replies.pop()??;
            Some(if code == EXTENSIONS.code {
                [EVERY_EXTENSION, &reply].concat()
            } else {
                reply
            })
        })
    })
}

/// Reads one sample's line by the rules of the text format, and gives its name with its labels.
fn series_of(line: &str) -> &str {
    let (series, value) = line.rsplit_once(' ').unwrap();
    assert!(value.parse::<f64>().unwrap().is_finite(), "{line}");
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let (name, mut rest) = series.split_once('{').unwrap_or((series, "}"));
    assert!(is_name(name), "{line}");
    while rest != "}" {
        let (label, quoted) = rest.trim_start_matches(',').split_once("=\"").unwrap();
        assert!(is_name(label), "{line}");
        let mut characters = quoted.chars();
        loop {
            match characters.next().unwrap() {
                '"' => break,
                '\\' => assert!(matches!(characters.next(), Some('"' | '\\')), "{line}"),
                character => assert!(!character.is_control(), "{line}"),
            }
        }
        rest = characters.as_str();
    }
    series
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn no_reply_panics_or_breaks_the_exposition(
        platform in answers(properties::PLATFORM),
        devices in prop::collection::vec(answers(properties::DEVICE), 1..3),
    ) {
        for (row, device) in properties::DEVICE.iter().flat_map(|row| devices.iter().map(move |device| (row, device))) {
            prop_assert!(!row.decoded(device).unwrap_or_default().contains(char::is_control));
        }
        // Twice, as a driver with two platforms alike in everything, and through the worker's line.
        let platform = report(platform, devices.iter().cloned());
        let line = crate::worker::protocol::to_line(&Enumeration::Ok(vec![platform.clone(), platform])).unwrap();
        let platforms = serde_json::from_slice::<Enumeration>(&line).unwrap().unwrap();
        let mut state = State::new(Settings { capabilities: true, ..Settings::default() });
        round(&mut state, &[("odd", &platforms)]);
        let text = super::render(&crate::fixtures::first_verdict(&state));
        let mut seen = BTreeSet::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            prop_assert!(seen.insert(series_of(line)), "stands twice: {line}");
        }
        let present = seen.iter().filter(|series| series.starts_with("opencl_device_present{"));
        prop_assert_eq!(present.count(), 2 * devices.len());
    }
}
