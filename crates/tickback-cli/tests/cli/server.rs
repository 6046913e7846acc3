//! The viewer's server. The page itself is tested in a browser, by `.ci/viewer`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use tickback::SaveOptions;
use tickback::prelude::*;

use crate::Folder;

pub struct Viewer(Child, String);

impl Viewer {
    pub fn start(folder: &Folder, files: &str) -> Self {
        let mut viewer = Self(
            folder
                .command(&format!("view --no-open {files}"))
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
            String::new(),
        );
        let address =
            BufReader::new(viewer.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        viewer.1 = format!(
            "127.0.0.1:{}",
            address.strip_prefix("http://127.0.0.1:").unwrap().trim_end_matches('/')
        );
        viewer
    }

    fn send(&self, request: &str) -> String {
        let (mut stream, mut response) = (TcpStream::connect(&self.1).unwrap(), String::new());
        stream.write_all(request.replace("OURS", &self.1).as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    pub fn ask(&self, target: &str) -> serde_json::Value {
        let response = self.send(&format!("GET /api/{target} HTTP/1.1\r\nHost: OURS\r\n\r\n"));
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn it_only_reads_and_only_for_its_own_host() {
    let folder = Folder::new();
    let viewer = Viewer::start(&folder, "v1.save");
    let _stalled = TcpStream::connect(&viewer.1).unwrap();
    for (request, status) in [
        ("GET / HTTP/1.1\r\nHost: OURS", 200),
        ("GET /api/overview HTTP/1.1\r\nHost: example.test", 403),
        ("GET / HTTP/1.1\r\nHost: OURS.example.test", 403),
        ("GET / HTTP/1.1\r\nHost: OURS\r\nHost: example.test", 403),
        ("GET / HTTP/1.1\r\nHost: LocalHost:9", 200),
        ("GET / HTTP/1.1\r\nHost: [::1]:9", 200),
        ("GET / HTTP/1.1\r\nHost: localhost", 200),
        ("GET / HTTP/1.1\r\nHost: localhost.example.test:9", 403),
        ("HEAD / HTTP/1.1\r\nHost: OURS", 200),
        ("GET / HTTP/1.0", 403),
        ("POST /api/overview HTTP/1.1\r\nHost: OURS", 405),
        ("GET /v1.save HTTP/1.1\r\nHost: OURS", 404),
        ("GET /api/entities?file=1 HTTP/1.1\r\nHost: OURS", 404),
        ("nonsense", 400),
    ] {
        let response = viewer.send(&format!("{request}\r\n\r\n"));
        assert!(
            response.starts_with(&format!("HTTP/1.1 {status}"))
                && response.contains("default-src 'self'"),
            "{request}"
        );
        assert_eq!(response.ends_with("\r\n\r\n"), request.starts_with("HEAD"), "{request}");
    }
}

#[test]
fn it_answers_for_any_tick_in_any_order() {
    let folder = Folder::new().with_outcomes("a", false, 100);
    let viewer = Viewer::start(&folder, "a");
    for tick in [70, 71, 3, 100] {
        let clock = &viewer.ask(&format!("fields?tick={tick}"))["fields"][0];
        assert_eq!([&clock["text"], &clock["was"]], [&tick.to_string(), &(tick - 1).to_string()]);
    }
    assert!(viewer.ask("entities?tick=101")["error"].as_str().unwrap().contains("outside the log"));
    assert_eq!(
        viewer.ask("entities?tick=5&search=wolf+is:changed&limit=9999&offset=1")["rows"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(
        viewer.ask("series?path=clock.ticks&ticks=9,2,500"),
        serde_json::json!([9.0, 2.0, "lost"])
    );
}

#[test]
fn what_lies_past_a_limit_is_still_compared_or_else_admitted() {
    #[derive(Persist)]
    struct Long(Vec<u16>);

    let folder = Folder::new();
    for (name, last) in [("a", 7), ("b", 8)] {
        let mut store =
            Store::new(Schema::builder().component::<Long>().build().unwrap(), WorldId(1));
        let mut world = hecs::World::new();
        store.spawn(&mut world, (Long([vec![0; 9999], vec![last]].concat()),));
        let state = store.capture(&world).unwrap();
        tickback::file::save(folder.0.path().join(name), &state, &SaveOptions::default()).unwrap();
    }
    let viewer = Viewer::start(&folder, "a b");
    assert_eq!(viewer.ask("entities?limit=1")["rows"][0]["is_different"], true);
    let fields = viewer.ask("fields?entity=1")["fields"].take();
    let last = fields.as_array().unwrap().last().unwrap();
    assert_eq!([&last["path"], &last["other"]], ["Long.0[9999]", "8"]);
    for search in ["7", "0%3D7"] {
        let answer = viewer.ask(&format!("entities?search={search}"));
        assert!(answer["remark"].as_str().unwrap().contains("may match too"), "{answer}");
    }
}

#[test]
fn it_shows_every_entity_of_the_fixtures() {
    let folder = Folder::new();
    for name in ["v1.save", "v2.save", "v1-mixed.replay", "v1-crashed.replay", "v2-outcomes.replay"]
    {
        let viewer = Viewer::start(&folder, name);
        let rows = viewer.ask("entities?tick=20&limit=200")["rows"].take();
        assert!(rows[0].is_object(), "{name}");
        for row in rows.as_array().unwrap() {
            let id = row["id"].as_str().unwrap();
            assert!(
                viewer.ask(&format!("fields?tick=20&entity={id}"))["fields"].is_array(),
                "{name}: {id}"
            );
        }
    }
}
