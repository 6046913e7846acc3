//! Writing to a terminal or a pipe.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Whether a terminal might act on `c` instead of showing it.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with control characters escaped.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if is_control(c) { c.escape_default().collect() } else { c.to_string() })
        .collect()
}

/// One line on stderr.
pub fn remark(text: &str) {
    let _ = writeln!(io::stderr(), "tickback: {}", printable(text));
}

/// An event key as text that `--event` takes: itself if it is printable, or else `hex:` and its bytes.
pub fn key_text(key: &[u8]) -> String {
    match str::from_utf8(key) {
        Ok(text) if !text.chars().any(is_control) && !text.starts_with("hex:") => text.into(),
        _ => format!("hex:{}", hex(key)),
    }
}

/// The inverse of [`key_text`].
pub fn key_bytes(text: &str) -> Vec<u8> {
    let decode = |digits: &str| -> Option<Vec<u8>> {
        (0..digits.len())
            .step_by(2)
            .map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok())
            .collect()
    };
    text.strip_prefix("hex:").and_then(decode).unwrap_or_else(|| text.into())
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Takes work done and work to do. The bar is drawn only if stderr is a terminal, and goes when dropped.
pub fn progress(task: &'static str) -> impl FnMut(u64, u64) {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent}%")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(1)
        .with_style(style)
        .with_prefix(task)
        .with_finish(ProgressFinish::AndClear);
    move |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    }
}

/// A reader that leaves early, as `head` does, changes neither the verdict nor the exit code.
pub struct IgnoresClosedPipe<W>(pub W);

fn unless_closed<T>(result: io::Result<T>, otherwise: T) -> io::Result<T> {
    result.or_else(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe { Ok(otherwise) } else { Err(error) }
    })
}

impl<W: Write> Write for IgnoresClosedPipe<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush(), ())
    }
}
