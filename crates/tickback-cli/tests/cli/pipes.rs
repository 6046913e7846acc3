//! Files that arrive through a pipe.

use std::io::Write;
use std::process::Stdio;

use crate::Folder;

/// The exit code, stdout and stderr, with `chunk` written to stdin `times` over.
fn piped(folder: &Folder, arguments: &str, chunk: &[u8], times: usize) -> (i32, String, String) {
    let mut command = folder.command(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || (0..times).try_for_each(|_| stdin.write_all(chunk)));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn a_pipe_reads_as_its_file_does() {
    let folder = Folder::new().with_outcomes("sound", false, 20);
    let (mut replay, save) = (folder.read("sound"), folder.read("v1.save"));
    replay[0] ^= 1;
    folder.write("headless", &replay);
    folder.write("cut", &save[..save.len() - 1]);
    folder.write("long", &[&save[..], &[0]].concat());
    let names: &[&str] = if cfg!(unix) { &["-", "/dev/stdin"] } else { &["-"] };
    for file in ["v1.save", "sound", "headless", "cut", "long"] {
        for command in ["info --json", "dump", "verify", &format!("diff {file}")] {
            let expected = folder.run(&format!("{command} {file}"));
            for name in names {
                let (code, stdout, _) =
                    piped(&folder, &format!("{command} {name}"), &folder.read(file), 1);
                assert_eq!((code, &stdout), (expected.code, &expected.stdout), "{command} {file}");
            }
        }
    }
    for file in ["v1.save", "sound"] {
        folder.run(&format!("recover {file} {file}.a"));
        assert_eq!(piped(&folder, &format!("recover - {file}.b"), &folder.read(file), 1).0, 0);
        assert_eq!(folder.read(&format!("{file}.a")), folder.read(&format!("{file}.b")));
    }
}

#[cfg(unix)]
#[test]
fn a_named_pipe_is_opened_once() {
    let folder = Folder::new().with_outcomes("replay", false, 20);
    let pipe = folder.0.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    for file in ["v1.save", "replay"] {
        let (pipe, bytes) = (pipe.clone(), folder.read(file));
        std::thread::spawn(move || std::fs::write(pipe, bytes));
        assert_eq!(folder.run(&format!("diff pipe {file}")).code, 0);
    }
}

#[test]
fn an_endless_pipe_is_not_read_to_its_end() {
    let folder = Folder::new();
    let (code, _, stderr) = piped(&folder, "verify -", &[b'y'; 1 << 16], usize::MAX);
    assert_eq!((code, &*stderr), (1, "tickback: -: not a Tickback save or replay\n"));
    let (code, stdout, _) = piped(&folder, "verify -", &folder.read("v1.save"), usize::MAX);
    assert!(code == 1 && stdout.starts_with("damaged save"), "{stdout}");
}

#[test]
fn standard_input_cannot_be_two_files() {
    let folder = Folder::new();
    assert_eq!([folder.run("diff - -").code, folder.run("view - -").code], [2, 2]);
}
