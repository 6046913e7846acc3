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
    ("/canvas.js", SCRIPT, include_str!("../../assets/canvas.js")),
    ("/chart.js", SCRIPT, include_str!("../../assets/chart.js")),
    ("/fields.js", SCRIPT, include_str!("../../assets/fields.js")),
    ("/list.js", SCRIPT, include_str!("../../assets/list.js")),
    ("/pane.js", SCRIPT, include_str!("../../assets/pane.js")),
    ("/place.js", SCRIPT, include_str!("../../assets/place.js")),
    ("/plot.js", SCRIPT, include_str!("../../assets/plot.js")),
    ("/series.js", SCRIPT, include_str!("../../assets/series.js")),
    ("/shared.js", SCRIPT, include_str!("../../assets/shared.js")),
    ("/timebar.js", SCRIPT, include_str!("../../assets/timebar.js")),
    ("/transport.js", SCRIPT, include_str!("../../assets/transport.js")),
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
pub fn serve(listener: TcpListener, mut api: Api) {
    let (calls, received) = channel::<Call>();
    thread::spawn(move || accept(&listener, &calls));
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

fn accept(listener: &TcpListener, calls: &Sender<Call>) {
    let open = AtomicUsize::new(0);
    thread::scope(|scope| {
        for stream in
            listener.incoming().flatten().filter(|_| open.load(Ordering::Relaxed) < MAX_CONNECTIONS)
        {
            open.fetch_add(1, Ordering::Relaxed);
            let work = || {
                // A browser that has gone away needs no answer.
                let _ = converse(stream, calls);
                open.fetch_sub(1, Ordering::Relaxed);
            };
            if thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).is_err() {
                open.fetch_sub(1, Ordering::Relaxed);
            }
        }
    });
}

fn converse(mut stream: TcpStream, calls: &Sender<Call>) -> io::Result<()> {
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.set_write_timeout(Some(TIMEOUT))?;
    let (start, mut bytes, mut len) = (Instant::now(), vec![0; MAX_REQUEST_BYTES], 0);
    let mut wants_body = true;
    let Response { status, media_type, body } = loop {
        match stream.read(&mut bytes[len..])? {
            count if count > 0 && start.elapsed() < TIMEOUT => len += count,
            _ => return Ok(()),
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&bytes[..len]) {
            Ok(httparse::Status::Complete(_)) => {
                wants_body = request.method != Some("HEAD");
                break respond(&request, calls);
            }
            Ok(httparse::Status::Partial) if len < bytes.len() => {}
            _ => break refusal("400 Bad Request"),
        }
    };
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {media_type}; charset=utf-8\r\nContent-Length: {}\r\n\
         Content-Security-Policy: default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n\
         Cross-Origin-Resource-Policy: same-origin\r\nX-Content-Type-Options: nosniff\r\n\
         Allow: GET, HEAD\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n",
        body.len()
    );
    stream.write_all((head + if wants_body { &body } else { "" }).as_bytes())
}

/// On any port, since a forwarded one may have another number.
fn is_local(host: &[u8]) -> bool {
    let host = host.to_ascii_lowercase();
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|name| {
        match host.strip_prefix(name.as_bytes()) {
            Some([b':', port @ ..]) => port.iter().all(u8::is_ascii_digit),
            rest => rest == Some(&[]),
        }
    })
}

fn respond(request: &httparse::Request<'_, '_>, calls: &Sender<Call>) -> Response {
    // Another site can point its own name at 127.0.0.1, but its requests then carry that name.
    let hosts: Vec<_> =
        request.headers.iter().filter(|header| header.name.eq_ignore_ascii_case("host")).collect();
    if !matches!(hosts[..], [host] if is_local(host.value)) {
        return refusal("403 Forbidden");
    }
    if !matches!(request.method, Some("GET" | "HEAD")) {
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
