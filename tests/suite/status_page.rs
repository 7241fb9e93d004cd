//! The page at `/`, as Chromium shows it.

mod browser;

use crate::rig::{Host, gpu, platform};
use browser::Browser;

const DESKTOP: u32 = 1280;
const PHONE: u32 = 360;
const FITS: &str = "document.documentElement.scrollWidth <= document.documentElement.clientWidth";

#[track_caller]
fn assert_shows(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

#[test]
fn the_page_follows_a_host_from_no_device_to_ten_and_puts_problems_first() {
    let host = Host::new();
    let exporter = host.start_probing(&["--probe.max-memory=4MiB"]);
    let (mut browser, url) = (Browser::start(&host), exporter.url("/"));
    exporter.until_ready();
    browser.open(&url, DESKTOP, "light");
    assert_shows(
        &browser.texts("main")[0],
        &["no OpenCL device", "opencl-exporter doctor"],
    );

    host.install("nvidia", &gpu(1));
    exporter.until_probed(1);
    browser.open(&url, DESKTOP, "light");
    assert_eq!(browser.texts("h1, #problems"), ["1 device, no problems"]);
    let figures = [
        "ok",
        "RTX 2080 Ti",
        "0000:1a:00.0",
        "GiB",
        "68 CU",
        "Passed",
        "s ago",
        "B/s",
    ];
    assert_shows(&browser.texts("#devices tbody tr")[0], &figures);

    host.install("nvidia", &gpu(10));
    exporter.until_present(10, 0);
    host.install("nvidia", &gpu(10).only(&[0, 1, 3, 4, 5, 6, 7, 8, 9]));
    host.install(
        "intel",
        &platform("intel-neo-hd630").fault("crash_on_list", 1),
    );
    exporter.until_present(9, 1);
    exporter.until_values("opencl_driver_up", &[0.0, 1.0]);
    for width in [DESKTOP, 1000, PHONE] {
        browser.open(&url, width, "light");
        assert_eq!(browser.texts("h1"), ["2 problems"]);
        assert!(!browser.texts("main")[0].contains('`'));
        let problems = browser.texts("#problems li");
        assert_shows(&problems[1], &["driver intel is down", "SIG"]);
        assert_shows(
            &problems[0],
            &["(0000:1c:00.0) is missing", "forget 0000:1c:00.0"],
        );
        assert_shows(
            &browser.texts("#events")[0],
            &["s ago", "(0000:1c:00.0) is missing"],
        );
        let devices = browser.texts("#devices tbody tr");
        assert_eq!(devices.len(), 10);
        assert_shows(&devices[0], &["missing", "0000:1c:00.0", "last seen"]);
        assert_shows(
            &browser.texts("#drivers tbody tr")[0],
            &["driver unusable", "intel", "crash"],
        );
        assert_eq!(browser.evaluate(FITS), true, "at {width} pixels");
    }
}

#[test]
fn the_page_keeps_text_as_text_and_its_style_under_any_policy() {
    let name = format!("<img src=x id=injected>\"'&amp;{}", "W".repeat(100));
    let host = Host::new();
    host.install(
        "<i id=injected>",
        &gpu(1).set_devices("CL_DEVICE_NAME", name.as_str()),
    );
    host.write("web.yml", "");
    let exporter = host.start(&[
        "--web.config.file=web.yml",
        "--devices.expect=<b id=injected>=1",
    ]);
    exporter.until_present(1, 0);
    let (mut browser, url) = (Browser::start(&host), exporter.url("/"));
    browser.open(&url, PHONE, "light");
    assert_eq!(browser.texts("#devices th b"), [name]);
    assert_eq!(browser.texts("#injected"), [""; 0]);
    assert_eq!(browser.evaluate(FITS), true);
    assert_eq!(
        browser.evaluate("performance.getEntriesByType('resource').length"),
        0
    );

    let colours = |browser: &mut Browser| {
        ["light", "dark"].map(|scheme| {
            browser.open(&url, PHONE, scheme);
            browser.evaluate("getComputedStyle(document.body).backgroundColor")
        })
    };
    let [light, dark] = colours(&mut browser);
    assert_ne!(light, dark);
    let policy = "default-src 'self'";
    host.write(
        "web.yml",
        format!("http_server_config:\n  headers:\n    Content-Security-Policy: {policy}\n"),
    );
    assert_eq!(
        exporter.get("/").header("content-security-policy"),
        Some(policy)
    );
    assert_eq!(colours(&mut browser), [light, dark]);
}

#[test]
fn the_page_names_every_other_kind_of_problem() {
    let host = Host::new();
    let cards = gpu(2)
        .device_fault(0, "corrupt", 1)
        .set_device(1, "CL_DEVICE_AVAILABLE", 0);
    host.install("nvidia", &cards);
    let exporter = host.start_probing(&["--devices.expect=gpu=3"]);
    exporter.until_values("opencl_probe_success", &[0.0]);
    host.run(&["pause", "--id=job-7"]).success();
    exporter.until_values("opencl_exporter_paused{scope='probe'}", &[1.0]);
    let problems = [
        "3 problems",
        "(0000:1a:00.0) computed a wrong result",
        "(0000:1b:00.0) is unavailable",
        "2 of the 3 devices expected for gpu",
        "job-7",
    ];
    assert_shows(exporter.get("/").text(), &problems);
}
