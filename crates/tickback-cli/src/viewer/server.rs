//! Just enough HTTP for one browser on this machine.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use super::api::Api;

const MAX_REQUEST_BYTES: usize = 32 << 10;
const MAX_CONNECTIONS: usize = 32;
const TIMEOUT: Duration = Duration::from_secs(10);
const STACK_BYTES: usize = 256 << 10;

const SCRIPT: &str = "text/javascript";
const ASSETS: &[(&str, &str, &str)] = &[
    ("/", "text/html", include_str!("../../assets/index.html")),
    ("/style.css", "text/css", include_str!("../../assets/style.css")),
    ("/app.js", SCRIPT, include_str!("../../assets/app.js")),
    ("/charts.js", SCRIPT, include_str!("../../assets/charts.js")),
    ("/pane.js", SCRIPT, include_str!("../../assets/pane.js")),
    ("/shared.js", SCRIPT, include_str!("../../assets/shared.js")),
    ("/timebar.js", SCRIPT, include_str!("../../assets/timebar.js")),
];

struct Response {
    status: &'static str,
    media_type: &'static str,
    body: String,
}

fn refusal(status: &'static str) -> Response {
    Response { status, media_type: "text/plain", body: format!("{status}\n") }
}

/// A request's target, and where its answer goes.
type Call = (String, Sender<Response>);

/// Connections only read and write. This thread answers them one by one, and so alone holds states.
pub fn serve(listener: TcpListener, port: u16, mut api: Api) {
    let (calls, received) = channel::<Call>();
    thread::spawn(move || accept(&listener, port, &calls));
    for (target, reply) in received {
        let (route, query) = target.split_once('?').unwrap_or((&target, ""));
        let _ = reply.send(match api.answer(route, query) {
            Some(answer) => Response {
                status: "200 OK",
                media_type: "application/json",
                body: answer.to_string(),
            },
            None => refusal("404 Not Found"),
        });
    }
}

fn accept(listener: &TcpListener, port: u16, calls: &Sender<Call>) {
    let open = AtomicUsize::new(0);
    thread::scope(|scope| {
        for stream in
            listener.incoming().flatten().filter(|_| open.load(Ordering::Relaxed) < MAX_CONNECTIONS)
        {
            open.fetch_add(1, Ordering::Relaxed);
            let work = || {
                // A browser that has gone away needs no answer.
                let _ = converse(stream, port, calls);
                open.fetch_sub(1, Ordering::Relaxed);
            };
            if thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).is_err() {
                open.fetch_sub(1, Ordering::Relaxed);
            }
        }
    });
}

fn converse(mut stream: TcpStream, port: u16, calls: &Sender<Call>) -> io::Result<()> {
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.set_write_timeout(Some(TIMEOUT))?;
    let (start, mut bytes, mut len) = (Instant::now(), vec![0; MAX_REQUEST_BYTES], 0);
    let Response { status, media_type, body } = loop {
        match stream.read(&mut bytes[len..])? {
            count if count > 0 && start.elapsed() < TIMEOUT => len += count,
            _ => return Ok(()),
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&bytes[..len]) {
            Ok(httparse::Status::Complete(_)) => break respond(&request, port, calls),
            Ok(httparse::Status::Partial) if len < bytes.len() => {}
            _ => break refusal("400 Bad Request"),
        }
    };
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {media_type}; charset=utf-8\r\nContent-Length: {}\r\n\
         Content-Security-Policy: default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n\
         Cross-Origin-Resource-Policy: same-origin\r\nX-Content-Type-Options: nosniff\r\n\
         Cache-Control: no-store\r\nConnection: close\r\n\r\n",
        body.len()
    );
    stream.write_all((head + &body).as_bytes())
}

fn respond(request: &httparse::Request<'_, '_>, port: u16, calls: &Sender<Call>) -> Response {
    // Another site can point its own name at 127.0.0.1, but its requests then carry that name.
    let hosts: Vec<_> =
        request.headers.iter().filter(|header| header.name.eq_ignore_ascii_case("host")).collect();
    let is_ours = |host: &[u8]| {
        ["127.0.0.1", "localhost"].iter().any(|name| {
            host.eq_ignore_ascii_case(format!("{name}:{port}").as_bytes())
                || (port == 80 && host.eq_ignore_ascii_case(name.as_bytes()))
        })
    };
    if !matches!(hosts[..], [host] if is_ours(host.value)) {
        return refusal("403 Forbidden");
    }
    if request.method != Some("GET") {
        return refusal("405 Method Not Allowed");
    }
    let target = request.path.unwrap_or_default();
    if let Some((_, media_type, body)) =
        ASSETS.iter().find(|(path, ..)| target.split('?').next() == Some(path))
    {
        return Response { status: "200 OK", media_type, body: (*body).into() };
    }
    let (reply, answer) = channel();
    let _ = calls.send((target.into(), reply));
    answer.recv().unwrap_or_else(|_| refusal("500 Internal Server Error"))
}
