//! What the routes serve, made when first asked for and shared until it is out of date.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::sync::watch;

use super::gzip;
use super::page::{self, Style};
use crate::health::{EventLog, Verdict};
use crate::{api, metrics, os};

/// The `process_*` series and the page's ages change without a new verdict.
const FRESH_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Published {
    pub verdict: Verdict,
    pub events: EventLog,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Document {
    Metrics,
    GzippedMetrics,
    Page(Style),
    Devices,
    Problems,
    Events,
}

pub struct Content {
    pub telemetry_path: String,
    published: watch::Receiver<Arc<Published>>,
    alive_until: watch::Receiver<Instant>,
    rendered: BTreeMap<Document, Bytes>,
    rendered_since: Instant,
}

impl Content {
    pub fn new(
        telemetry_path: String,
        published: watch::Receiver<Arc<Published>>,
        alive_until: watch::Receiver<Instant>,
    ) -> Self {
        Self {
            telemetry_path,
            published,
            alive_until,
            rendered: BTreeMap::new(),
            rendered_since: Instant::now(),
        }
    }

    pub fn is_alive(&self) -> bool {
        Instant::now() <= *self.alive_until.borrow()
    }

    pub fn is_ready(&self) -> bool {
        self.published.borrow().verdict.snapshot.is_ready()
    }

    pub fn get(&mut self, document: Document) -> io::Result<Bytes> {
        let latest = self.published.borrow_and_update();
        let (published, is_new) = (Arc::clone(&latest), latest.has_changed());
        // Or the loop could not publish while this renders.
        drop(latest);
        if is_new || self.rendered_since.elapsed() >= FRESH_FOR {
            self.rendered.clear();
            self.rendered_since = Instant::now();
        }
        if let Some(bytes) = self.rendered.get(&document) {
            return Ok(bytes.clone());
        }
        let bytes = render(document, &published, &self.telemetry_path)?.into();
        Ok(self.rendered.entry(document).or_insert(bytes).clone())
    }
}

fn render(document: Document, published: &Published, telemetry_path: &str) -> io::Result<Vec<u8>> {
    let Published { verdict, events } = published;
    let series = || metrics::render(verdict) + &metrics::render_process();
    match document {
        Document::Metrics => Ok(series().into()),
        Document::GzippedMetrics => gzip::compress(series().as_bytes()),
        Document::Page(style) => Ok(page::render(verdict, events, telemetry_path, style)?.into()),
        Document::Devices => json(api::devices(verdict)),
        Document::Problems => json(api::problems(verdict)),
        Document::Events => {
            let serials = api::Serials::new(&verdict.snapshot.devices, events.all());
            json(api::events(events.all(), &serials, &os::host_name()))
        }
    }
}

fn json(value: impl serde::Serialize) -> io::Result<Vec<u8>> {
    Ok((serde_json::to_string_pretty(&value)? + "\n").into())
}
