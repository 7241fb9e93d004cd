//! Plain HTTP to servers on loopback.

use ureq::Agent;
use ureq::http::{HeaderMap, Request};

use super::wait::TIMEOUT;

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    /// As sent: not decompressed.
    pub body: Vec<u8>,
}

#[track_caller]
pub fn get(url: &str) -> Response {
    request("GET", url, &[])
}

#[track_caller]
pub fn request(method: &str, url: &str, headers: &[(&str, &str)]) -> Response {
    let config = Agent::config_builder()
        .proxy(None)
        .http_status_as_error(false)
        .max_redirects(0);
    let agent = config.timeout_global(Some(TIMEOUT)).build().new_agent();
    let mut request = Request::builder().method(method).uri(url);
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    let response = agent.run(request.body(()).unwrap());
    let (head, mut body) = response
        .unwrap_or_else(|error| panic!("{method} {url}: {error}"))
        .into_parts();
    Response {
        status: head.status.as_u16(),
        headers: head.headers,
        body: body.read_to_vec().unwrap(),
    }
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.body).expect("the body is UTF-8")
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body)
            .unwrap_or_else(|error| panic!("{error}: {}", self.text()))
    }
}
