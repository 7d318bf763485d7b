//! A History Server's refusals. python/tests/spark reads from Spark's own server.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use anyhow::Result;
use foreshock_types::Run;

use crate::common::*;
use crate::sources::zip;

/// Reads from a server whose applications' downloads end in these statuses.
fn read_all(statuses: &'static [u16]) -> Result<Vec<Run>> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/", listener.local_addr()?);
    let archive = zip(&[("app".to_owned(), text(&recording(ALONE)).into_bytes())]);
    let listed = statuses.iter().enumerate().map(|(place, status)| {
        format!(r#"{{"id": "app-{status}", "attempts": [{{"startTimeEpoch": {place}, "completed": true}}]}}"#)
    });
    let list = format!("[{}]", Vec::from_iter(listed).join(","));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: String = lines.take_while(|line| !line.is_empty()).collect();
            let asked = statuses.iter().find(|status| request.contains(&format!("/app-{status}/logs")));
            let (status, body) = asked.map_or((200, list.as_bytes()), |status| (*status, &archive));
            let head = format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            // A client that is refused hangs up early.
            let _ = stream.write_all(&[head.as_bytes(), body].concat());
        }
    });
    foreshock_log::find(&url.parse()?)?.iter().map(|log| log.read()).collect()
}

#[test]
fn an_application_that_is_refused_gone_or_damaged_is_left_out() {
    let runs = read_all(&[403, 200, 404, 500]).unwrap();
    assert_eq!(runs.len(), 1);
    assert_warns(&runs[0], "app-403 is left out");
    assert_warns(&runs[0], "app-404 is left out");
    assert_warns(&runs[0], "app-500 is left out");
}

#[test]
fn a_server_that_refuses_every_application_is_an_error() {
    assert!(format!("{:#}", read_all(&[403]).unwrap_err()).contains("HTTP 403"));
}
