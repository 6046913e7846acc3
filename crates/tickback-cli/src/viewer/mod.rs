//! `tickback view`: a page, and the read-only API behind it.

mod api;
mod check;
mod details;
mod frame;
mod overview;
mod query;
mod search;
mod series;
mod server;

use std::io::{IsTerminal, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use crate::Verdict;
use crate::error::{Error, Result};
use crate::source::Source;

pub fn run(
    paths: &[PathBuf],
    port: u16,
    opens_browser: bool,
    out: &mut impl Write,
) -> Result<Verdict> {
    let api = api::Api::new(paths.iter().map(|path| Source::open(path)).collect::<Result<_>>()?)?;
    let refused = |error| Error::Serve(port, error);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(refused)?;
    let port = listener.local_addr().map_err(refused)?.port();
    let address = format!("http://127.0.0.1:{port}/");
    writeln!(out, "{address}")?;
    out.flush()?;
    if opens_browser && std::io::stdout().is_terminal() {
        // Without a browser, the address above is all that is needed.
        let _ = open::that_detached(&address);
    }
    server::serve(listener, api);
    Ok(Verdict::Good)
}
