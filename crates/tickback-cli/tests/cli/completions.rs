//! `completions`

use std::process::Command;

use crate::Folder;

#[test]
fn every_shell_gets_a_script_with_the_commands() {
    let folder = Folder::new();
    for shell in ["bash", "zsh", "fish", "PowerShell", "elvish"] {
        let output = folder.run(&format!("completions {shell}"));
        assert!(output.code == 0 && output.stdout.contains("no-open"), "{shell}");
    }
    let output = folder.run("completions tcsh");
    assert!(output.code == 2 && output.stderr.contains("bash"));
}

#[test]
#[cfg(unix)]
fn bash_completes_a_command_and_a_flag() {
    let script = Folder::new().run("completions bash").stdout;
    let asks = r#"
        COMP_WORDS=(tickback tr); COMP_CWORD=1; _tickback tickback tr tickback; echo "${COMPREPLY[@]}"
        COMP_WORDS=(tickback trim --f); COMP_CWORD=2; _tickback tickback --f trim; echo "${COMPREPLY[@]}""#;
    let output = Command::new("bash").args(["-c", &(script + asks)]).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "trim\n--from\n");
}
