//! A request's answer, once the client may have one.

use std::io;

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, StatusCode};

use super::content::{Content, Document};
use super::gzip;
use super::page::{CONTENT_POLICY, STYLESHEET, Style};

pub type Response = hyper::Response<Full<Bytes>>;

const METRICS: &str = "text/plain; version=0.0.4; charset=utf-8";
const HTML: &str = "text/html; charset=utf-8";
const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

#[derive(Clone, Copy, strum::EnumString)]
pub enum Route {
    /// Its path is a flag.
    #[strum(disabled)]
    Metrics,
    #[strum(serialize = "/")]
    Page,
    #[strum(serialize = "/status.css")]
    Stylesheet,
    #[strum(serialize = "/api/v1/devices")]
    Devices,
    #[strum(serialize = "/api/v1/problems")]
    Problems,
    #[strum(serialize = "/api/v1/events")]
    Events,
    #[strum(serialize = "/-/healthy")]
    Healthy,
    #[strum(serialize = "/-/ready")]
    Ready,
}

pub fn answer(request: &Parts, style: Style, content: &mut Content) -> Response {
    let path = request.uri.path();
    let route = match path.parse() {
        _ if path == content.telemetry_path => Route::Metrics,
        Ok(route) => route,
        Err(_) => return text(StatusCode::NOT_FOUND, "There is no such page.\n"),
    };
    if !matches!(request.method, Method::GET | Method::HEAD) {
        let refusal = text(StatusCode::METHOD_NOT_ALLOWED, "Use GET or HEAD.\n");
        return with(refusal, header::ALLOW, "GET, HEAD");
    }
    serve(route, &request.headers, style, content).unwrap_or_else(|error| {
        tracing::error!(path, %error, "cannot render an answer");
        let status = StatusCode::INTERNAL_SERVER_ERROR;
        text(status, "The log has the cause.\n")
    })
}

fn serve(
    route: Route,
    headers: &HeaderMap,
    style: Style,
    content: &mut Content,
) -> io::Result<Response> {
    Ok(match route {
        Route::Metrics => {
            let response = if gzip::is_accepted(headers) {
                let response = whole(METRICS, content.get(Document::GzippedMetrics)?);
                with(response, header::CONTENT_ENCODING, "gzip")
            } else {
                whole(METRICS, content.get(Document::Metrics)?)
            };
            with(response, header::VARY, "Accept-Encoding")
        }
        Route::Page => {
            let response = whole(HTML, content.get(Document::Page(style))?);
            let response = with(response, header::CACHE_CONTROL, "no-store");
            with(response, header::CONTENT_SECURITY_POLICY, CONTENT_POLICY)
        }
        Route::Stylesheet => whole("text/css; charset=utf-8", STYLESHEET.into()),
        Route::Devices => whole(JSON, content.get(Document::Devices)?),
        Route::Problems => whole(JSON, content.get(Document::Problems)?),
        Route::Events => whole(JSON, content.get(Document::Events)?),
        Route::Healthy if content.is_alive() => text(StatusCode::OK, "Healthy.\n"),
        Route::Healthy => text(
            StatusCode::SERVICE_UNAVAILABLE,
            "Not healthy: the readings stand still. The state directory may not be answering.\n",
        ),
        Route::Ready if content.is_ready() => text(StatusCode::OK, "Ready.\n"),
        Route::Ready => text(
            StatusCode::SERVICE_UNAVAILABLE,
            "Not ready: a driver has yet to answer.\n",
        ),
    })
}

pub fn text(status: StatusCode, message: &'static str) -> Response {
    let mut response = whole(TEXT, message.into());
    *response.status_mut() = status;
    response
}

pub fn with(mut response: Response, name: HeaderName, value: &'static str) -> Response {
    let value = HeaderValue::from_static(value);
    response.headers_mut().insert(name, value);
    response
}

fn whole(content_type: &'static str, body: Bytes) -> Response {
    let response = Response::new(Full::new(body));
    let response = with(response, header::CONTENT_TYPE, content_type);
    with(response, header::X_CONTENT_TYPE_OPTIONS, "nosniff")
}
