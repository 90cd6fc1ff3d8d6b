use super::*;
use crate::http1::Cache;

#[test]
fn interim_heads_are_skipped_and_trailers_reported() {
    let script = [
        headers(1, 0, &[(":status", "100")]),
        headers(1, 0, &[(":status", "103"), ("link", "</a>")]),
        headers(1, 0, &[(":status", "201"), ("content-length", "2")]),
        frame(DATA, 0, 1, b"ok"),
        headers(1, END_STREAM, &[("grpc-status", "0")]),
    ];
    let mut connection = Connection::with_requests(1);
    let seen = connection.feed(&script.concat()).unwrap();
    assert_eq!(
        seen,
        [(1, Seen::Head(201)), (1, Seen::Data(b"ok".into())), (1, Seen::Trailers), (1, Seen::End(2))]
    );
    assert_eq!((connection.open_streams(), connection.written()), (0, vec![]));
}

#[test]
fn a_head_gives_its_meaning_headers_and_labels_each_time_it_is_repeated() {
    let fields = [(":status", "200"), ("server", "s"), ("x-cache", "HIT"), ("connection", "close")];
    let (mut connection, mut labels) = (Connection::with_requests(2), Labels::default());
    for id in [1, 3] {
        let bytes = headers(id, 0, &fields);
        let head = Head { status: 200, cache: Cache::Hit, ..Head::default() };
        assert_eq!(connection.read(&mut &bytes[..], &mut labels), Ok(Some((id, Event::Head(head)))));
        assert_eq!(connection.headers().next(), Some((&b"server"[..], &b"s"[..])));
    }
    assert_eq!((labels.version, labels.server.as_deref()), (Some("HTTP/2"), Some("s")));
}

#[test]
fn the_same_block_can_mean_something_else_once_the_table_has_moved() {
    let remember = |status: &[u8]| [&[0x48, 3], status].concat();
    let newest_then_remember_500 = [&[0x80 + 62][..], &remember(b"500")].concat();
    let blocks = [remember(b"201"), newest_then_remember_500.clone(), newest_then_remember_500];
    let script: Vec<_> = [1, 3, 5]
        .iter()
        .zip(blocks)
        .flat_map(|(id, block)| frame(HEADERS, END_HEADERS, *id, &block))
        .collect();
    let seen = Connection::with_requests(3).feed(&script).unwrap();
    assert_eq!(seen, [(1, Seen::Head(201)), (3, Seen::Head(201)), (5, Seen::Head(500))]);
}

#[test]
fn a_length_means_nothing_where_there_is_no_body() {
    let mut connection = Connection::with_requests(1);
    connection.request(Request { method: "HEAD", ..GET });
    let response = |id, status| headers(id, END_STREAM, &[(":status", status), ("content-length", "70")]);
    let seen = connection.feed(&[response(1, "304"), response(3, "200")].concat()).unwrap();
    assert_eq!(seen, [(1, Seen::Head(304)), (1, Seen::End(0)), (3, Seen::Head(200)), (3, Seen::End(0))]);
}

#[test]
fn a_malformed_response_fails_alone() {
    let sized = |length| headers(1, 0, &[(":status", "200"), ("content-length", length)]);
    for (script, error) in [
        (vec![sized("3"), frame(DATA, END_STREAM, 1, b"ab")], StreamError::Short),
        (vec![sized("1"), frame(DATA, 0, 1, b"ab"), frame(DATA, END_STREAM, 1, b"c")], StreamError::Long),
        (vec![sized("1, 2")], StreamError::Length),
        (vec![frame(DATA, 0, 1, b"ab")], StreamError::Order),
        (vec![headers(1, 0, OK), headers(1, 0, OK)], StreamError::Order),
        (vec![headers(1, 0, &[("server", "s")])], StreamError::Status),
        (vec![headers(1, 0, &[(":status", "20")])], StreamError::Status),
        (vec![headers(1, END_STREAM, &[(":status", "100")])], StreamError::Status),
        (vec![headers(1, 0, &[(":status", "200"), ("location", "/\r\nx: y")])], StreamError::Header),
    ] {
        let mut connection = Connection::with_requests(2);
        let seen = connection.feed(&[script.concat(), headers(3, END_STREAM, OK)].concat()).unwrap();
        let last = [(1, Seen::Other(Event::Malformed(error))), (3, Seen::Head(200)), (3, Seen::End(0))];
        assert!(seen.ends_with(&last), "{seen:?}");
        assert_eq!(connection.open_streams(), 0);
    }
}

#[test]
fn padding_and_the_data_of_cancelled_streams_refill_the_windows() {
    let mut connection = Connection::with_requests(2);
    connection.feed(&headers(1, 0, OK)).unwrap();
    connection.cancel(StreamId(3));
    connection.written();
    let padded = |id| frame(DATA, PADDED, id, &[255; LARGEST_PAYLOAD]);
    let half = RECEIVE_WINDOW / 2;
    let refill = |id| (WINDOW_UPDATE, 0, id, half.to_be_bytes().to_vec());
    for (id, refills) in [(1, vec![refill(0), refill(1)]), (3, vec![refill(0)])] {
        let bytes = padded(id);
        for _ in 0..half as usize / LARGEST_PAYLOAD {
            assert!(!connection.wants_to_write());
            let mut input = &bytes[..];
            while connection.read(&mut input, &mut Labels::default()).unwrap().is_some() {}
        }
        assert_eq!(connection.written(), refills);
    }
}

#[test]
fn a_cancelled_stream_is_silent_but_its_head_still_fills_the_table() {
    let mut connection = Connection::with_requests(2);
    connection.cancel(StreamId(1));
    assert_eq!(connection.written(), [(RST_STREAM, 0, 1, vec![0, 0, 0, 8])]);
    let script = [
        frame(HEADERS, END_HEADERS, 1, b"\x48\x03418"),
        frame(DATA, END_STREAM, 1, b"late"),
        frame(HEADERS, END_HEADERS, 3, &[0x80 + 62]),
    ];
    assert_eq!(connection.feed(&script.concat()).unwrap(), [(3, Seen::Head(418))]);
    let head = Head { status: 418, ..Head::default() };
    assert_eq!(connection.unfinished(), [(3, Some(Response { head, body_bytes: 0 }))]);
}

#[test]
fn a_stream_can_be_cancelled_between_the_events_of_one_frame() {
    let mut connection = Connection::with_requests(1);
    let bytes = headers(1, END_STREAM, OK);
    assert!(matches!(
        connection.read(&mut &bytes[..], &mut Labels::default()),
        Ok(Some((1, Event::Head(_))))
    ));
    connection.cancel(StreamId(1));
    assert_eq!((connection.feed(&[]), connection.written()), (Ok(vec![]), vec![]));
}

#[test]
fn an_early_response_ends_the_upload() {
    let mut connection = Connection::with_requests(0);
    connection.request(Request { method: "POST", body: Some(&[0; 100_000]), ..GET });
    connection.written();
    let script =
        [headers(1, END_STREAM, &[(":status", "413")]), word(RST_STREAM, 1, 0), word(WINDOW_UPDATE, 0, 99)];
    assert_eq!(connection.feed(&script.concat()).unwrap(), [(1, Seen::Head(413)), (1, Seen::End(0))]);
    assert_eq!(connection.written(), [(RST_STREAM, 0, 1, vec![0, 0, 0, 8])]);
}
