//! HTTP: admitting a request, handing it to its route, and sending the reply.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::handler::Handler;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HOST, ORIGIN, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};

use crate::console::{Console, Settings};
use crate::limits::REQUEST_BYTES;
use crate::pages;
use crate::request::{Fields, Reply};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const REPORT_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'";

/// A console that listens, and does not answer yet.
pub struct Server {
    listener: TcpListener,
    console: Console,
}

impl Server {
    /// Takes the port.
    pub fn bind(settings: Settings) -> Result<Self> {
        let (port, console) = (settings.port, Console::open(settings)?);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen on port {port}"))?;
        Ok(Self { listener, console })
    }

    /// What to open in a browser.
    pub fn address(&self) -> Result<String> {
        Ok(format!("http://{}{}", self.listener.local_addr()?, self.console.link("/", &[])))
    }

    /// Answers until the process ends, which ends the runs that were started here.
    pub fn serve(self) -> Result<()> {
        let Self { listener, console } = self;
        console.runs.keep_looking()?;
        listener.set_nonblocking(true)?;
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let service = answer.with_state(Arc::new(console)).into_make_service();
            Ok(axum::serve(tokio::net::TcpListener::from_std(listener)?, service).await?)
        })
    }
}

async fn answer(State(console): State<Arc<Console>>, request: Request) -> Response {
    let mut response = respond(console, request).await.into_response();
    let always = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (CACHE_CONTROL, "no-store"),
        (REFERRER_POLICY, "same-origin"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    for (name, value) in always {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn respond(
    console: Arc<Console>,
    request: Request,
) -> Result<Response, (StatusCode, &'static str)> {
    let (head, body) = request.into_parts();
    let mut fields = Fields::default();
    fields.add(head.uri.query().unwrap_or_default().as_bytes());
    let header = |name| head.headers.get(name).map(HeaderValue::as_bytes);
    let admitted =
        console.token.admit(fields.get("token"), header(HOST).unwrap_or_default(), header(ORIGIN));
    admitted.map_err(|reason| (StatusCode::FORBIDDEN, reason))?;

    let route = pages::route(head.method.as_str(), head.uri.path());
    let route = route.ok_or((StatusCode::NOT_FOUND, "There is no such page."))?;
    let too_large = (StatusCode::PAYLOAD_TOO_LARGE, "That is more than the console accepts.");
    fields.add(&to_bytes(body, REQUEST_BYTES).await.map_err(|_| too_large)?);

    // Routes wait for files, runs and hosts.
    let work = move || match route(&console, &fields) {
        Ok(reply) => encode(reply),
        Err(error) if head.method == Method::GET => {
            let page = pages::failure(&console, &format!("{error:#}"));
            (StatusCode::NOT_FOUND, Html(page.into_string())).into_response()
        }
        Err(error) => (StatusCode::UNPROCESSABLE_ENTITY, format!("{error:#}")).into_response(),
    };
    let fault = (StatusCode::INTERNAL_SERVER_ERROR, "The console failed; see its terminal.");
    tokio::task::spawn_blocking(work).await.map_err(|_| fault)
}

fn encode(reply: Reply) -> Response {
    match reply {
        Reply::Html(markup) => Html(markup.into_string()).into_response(),
        Reply::Report(page) => {
            ([(CONTENT_SECURITY_POLICY, REPORT_POLICY)], Html(page)).into_response()
        }
        Reply::File(media, contents) => ([(CONTENT_TYPE, media)], contents).into_response(),
        Reply::Go(address) => Redirect::to(&address).into_response(),
    }
}
