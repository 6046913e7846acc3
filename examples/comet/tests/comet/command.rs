//! The program, as it is run.

use std::io::{BufRead, BufReader};
use std::net::UdpSocket;
use std::process::{Command, Stdio};

fn comet(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_comet"));
    command.args(arguments.split_whitespace()).env_remove("DISPLAY");
    command
}

/// The exit code, and all that it printed.
fn run(arguments: &str) -> (Option<i32>, String) {
    let output = comet(arguments).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn two_processes_print_one_hash() {
    let mut host = comet("--host 127.0.0.1:0 --headless 4").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(host.stdout.take().unwrap()).lines().map(Result::unwrap);
    let waiting = lines.next().unwrap();
    let address = waiting.rsplit(' ').next().unwrap();
    let (code, guests) = run(&format!("--join {address} --headless 4 --delay 60 --loss 10"));
    assert!(host.wait().unwrap().success() && code == Some(0), "{guests}");
    assert!(guests.starts_with("tick 240: hash "), "{guests}");
    assert_eq!(lines.next().unwrap(), guests.trim_end());
}

#[test]
fn a_match_against_the_bot_is_the_same_each_time() {
    let first = run("--headless 5");
    assert_eq!((first.0, &first), (Some(0), &run("--headless 5")));
    assert_ne!(first, run("--headless 5 --delay 200"));
}

#[test]
fn bad_arguments_are_named() {
    for (arguments, complaint) in [
        ("--fast", "there is no option '--fast'"),
        ("--delay", "--delay needs a value"),
        ("--delay -1", "--delay takes a whole number from 0 to 500, not '-1'"),
        ("--loss 100", "--loss takes a whole number from 0 to 90, not '100'"),
        ("--headless 0", "--headless takes a whole number from 1"),
        ("--host 70000", "--host takes a port"),
        ("--join 7777", "--join takes an address"),
        ("--join 127.0.0.1:0", "--join takes an address"),
        ("--host 127.0.0.1:0 --join 127.0.0.1:0", "give only one"),
    ] {
        let (code, text) = run(arguments);
        assert!(code == Some(2) && text.contains(complaint) && text.contains("Usage"), "{text}");
    }
    assert_eq!(run("--help").0, Some(0));
}

#[test]
fn a_port_in_use_is_an_error() {
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    let (code, text) = run(&format!("--host {} --headless 1", taken.local_addr().unwrap()));
    assert!(code == Some(1) && text.starts_with("comet: cannot host at 127.0.0.1:"), "{text}");
}

#[cfg(target_os = "linux")]
#[test]
fn so_is_having_no_display() {
    let (code, text) = run("");
    assert!(code == Some(1) && text.contains("--headless"), "{text}");
}
