//! One gzip stream from a long head and a short tail, each compressed only when it changes.
//!
//! Two gzip members in a row would be simpler, but browsers and curl read only the first.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use hyper::HeaderMap;
use hyper::header::ACCEPT_ENCODING;

/// RFC 1952: deflate, no name, no time, from Unix.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3];

pub struct Head {
    pub bytes: Bytes,
    checksum: Crc,
}

impl Head {
    pub fn new(text: &[u8]) -> io::Result<Self> {
        let mut encoder = DeflateEncoder::new(HEADER.to_vec(), Compression::default());
        encoder.write_all(text)?;
        // Ends on a whole byte and leaves the stream open, so that any blocks can follow.
        let bytes = encoder.flush_finish()?.into();
        let mut checksum = Crc::new();
        checksum.update(text);
        Ok(Self { bytes, checksum })
    }

    /// What must follow the head for the stream to end with `text`.
    pub fn tail(&self, text: &[u8]) -> io::Result<Bytes> {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(text)?;
        let mut tail = encoder.finish()?;
        let mut checksum = Crc::new();
        checksum.combine(&self.checksum);
        checksum.update(text);
        tail.extend(checksum.sum().to_le_bytes());
        tail.extend(checksum.amount().to_le_bytes());
        Ok(tail.into())
    }
}

pub fn is_accepted(headers: &HeaderMap) -> bool {
    let values = headers.get_all(ACCEPT_ENCODING).iter();
    let offers = values.flat_map(|value| value.to_str().unwrap_or_default().split(','));
    let mut through_wildcard = false;
    for offer in offers {
        let (coding, weight) = offer.split_once(';').unwrap_or((offer, ""));
        let weight = weight.split_once('=').map(|(_, weight)| weight.trim());
        let wanted = weight.is_none_or(|weight| weight.parse().is_ok_and(|q: f32| q > 0.0));
        match coding.trim() {
            "*" => through_wildcard = wanted,
            coding if coding.eq_ignore_ascii_case("gzip") => return wanted,
            _ => {}
        }
    }
    through_wildcard
}
