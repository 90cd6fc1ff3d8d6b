use super::*;

fn goaway(last: u32, code: u32, detail: &str) -> Vec<u8> {
    frame(GOAWAY, 0, 0, &[&last.to_be_bytes(), &code.to_be_bytes(), detail.as_bytes()].concat())
}

fn post(body: &[u8]) -> Request<'_> {
    Request { method: "POST", body: Some(body), ..GET }
}

#[test]
fn goaway_refuses_the_later_streams_and_lets_the_earlier_finish() {
    let mut connection = Connection::with_requests(4);
    assert_eq!(connection.feed(&goaway(LARGEST_31_BITS, 0, "")), Ok(vec![]));
    assert!(connection.is_spent() && !connection.can_open());
    let seen = connection.feed(&[goaway(3, 0, ""), headers(3, END_STREAM, OK)].concat()).unwrap();
    let refused = |id| (id, Seen::Other(Event::Refused));
    assert_eq!(seen, [refused(5), refused(7), (3, Seen::Head(200)), (3, Seen::End(0))]);
    assert_eq!((connection.unfinished(), connection.goaway_error()), (vec![(1, None)], None));
}

#[test]
fn a_goaway_with_an_error_is_kept_as_harmless_text() {
    let mut connection = Connection::new();
    connection.feed(&goaway(0, 1, "bad\x1b[2J")).unwrap();
    let text = connection.goaway_error().unwrap().to_string();
    assert_eq!(text, "the server ended the connection with PROTOCOL_ERROR: bad\\x1b[2J");
}

#[test]
fn only_a_stream_with_no_response_counts_as_refused() {
    let script = [word(RST_STREAM, 1, 7), headers(3, 0, OK), word(RST_STREAM, 3, 7), word(RST_STREAM, 5, 2)];
    let reset = |id, code| (id, Seen::Other(Event::Reset(code)));
    assert_eq!(
        Connection::with_requests(3).feed(&script.concat()).unwrap(),
        [
            (1, Seen::Other(Event::Refused)),
            (3, Seen::Head(200)),
            reset(3, Code::REFUSED_STREAM),
            reset(5, Code::INTERNAL_ERROR)
        ]
    );
}

#[test]
fn resets_from_either_side_leave_nothing_behind() {
    let mut connection = Connection::with_requests(0);
    for round in 0..1_000 {
        let id = connection.request(post(b"never sent"));
        if round % 2 == 0 {
            connection.cancel(id);
        } else {
            assert_eq!(connection.feed(&word(RST_STREAM, id.0, 2)).unwrap().len(), 1);
        }
        assert_eq!(connection.uploaded(), 0);
    }
    assert!(connection.streams.open.capacity() < 16 && connection.sender.uploads.is_empty());
}

#[test]
fn the_servers_limit_on_streams_is_kept() {
    let mut connection = Connection::new();
    while connection.can_open() {
        connection.request(GET);
    }
    assert_eq!((connection.open_streams(), connection.max_streams()), (100, None));
    connection.feed(&frame(SETTINGS, 0, 0, &[])).unwrap();
    assert!(connection.can_open());
    connection.feed(&setting(3, 100)).unwrap();
    assert!(!connection.can_open() && !connection.is_spent());
    connection.feed(&headers(1, END_STREAM, OK)).unwrap();
    assert!(connection.can_open());
}

#[test]
fn the_last_stream_id_spends_the_connection() {
    let mut connection = Connection::with_requests(0);
    connection.streams.next_id = LARGEST_31_BITS;
    let StreamId(id) = connection.request(GET);
    assert!(connection.is_spent());
    assert_eq!(connection.feed(&headers(id, END_STREAM, OK)).unwrap().len(), 2);
}

#[test]
fn a_body_keeps_within_both_windows() {
    let mut connection = Connection::with_requests(0);
    connection.request(post(&[7; 100_000]));
    assert_eq!(connection.uploaded(), 65_535);
    for (frame, allowed) in [
        (word(WINDOW_UPDATE, 1, 10), 0),
        (word(WINDOW_UPDATE, 0, 4), 4),
        // The stream's window goes from 6 to -29.
        ([setting(4, 65_500), word(WINDOW_UPDATE, 0, 1 << 20)].concat(), 0),
        (word(WINDOW_UPDATE, 1, 29), 0),
        (word(WINDOW_UPDATE, 1, 1), 1),
        (setting(4, 1 << 20), 100_000 - 65_540),
    ] {
        connection.feed(&frame).unwrap();
        assert_eq!(connection.uploaded(), allowed);
    }
}

#[test]
fn bodies_take_turns_and_a_write_is_bounded() {
    let mut connection = Connection::with_requests(0);
    connection.request(post(&[1; 40_000]));
    connection.request(post(b"small"));
    let mut out = Vec::new();
    connection.write(&mut out, 1_000);
    assert_eq!(out.len(), 1_000 + HEADER_BYTES);
    let order: Vec<_> = connection.written().iter().map(|frame| (frame.2, frame.1)).collect();
    assert_eq!(order, [(3, END_STREAM), (1, 0), (1, 0), (1, END_STREAM)]);
}

#[test]
fn a_long_head_is_continued() {
    let mut connection = Connection::with_requests(0);
    connection.request(Request { headers: &[("cookie", &"c".repeat(40_000))], ..GET });
    let frames: Vec<_> = connection.written().iter().map(|frame| (frame.0, frame.1)).collect();
    assert_eq!(frames, [(HEADERS, END_STREAM), (CONTINUATION, 0), (CONTINUATION, END_HEADERS)]);
}

#[test]
fn pings_and_settings_are_answered_until_they_become_a_flood() {
    for (asked, answer) in
        [(frame(PING, 0, 0, b"12345678"), (PING, &b"12345678"[..])), (setting(9, 1), (SETTINGS, b""))]
    {
        let mut connection = Connection::with_requests(0);
        for _ in 0..3 {
            connection.feed(&asked.repeat(5_000)).unwrap();
            assert_eq!(connection.written(), vec![(answer.0, ACK, 0, answer.1.to_vec()); 5_000]);
        }
        assert_eq!(connection.feed(&asked.repeat(20_000)), Err(ConnectionError::Flood));
    }
}

#[test]
fn a_server_that_answers_without_reading_cannot_fill_the_outbox() {
    for is_read in [true, false] {
        let (mut connection, mut answered) = (Connection::with_requests(0), 0);
        while connection.can_open() && answered < 3_000 {
            let StreamId(id) = connection.request(GET);
            if is_read {
                connection.written();
            }
            connection.feed(&headers(id, END_STREAM, OK)).unwrap();
            answered += 1;
        }
        assert_eq!(connection.is_spent(), !is_read);
    }
}

#[test]
fn an_endless_head_is_cut_off() {
    let script = [frame(HEADERS, 0, 1, &[]), frame(CONTINUATION, 0, 1, &[0; 10_000]).repeat(30)];
    assert_eq!(Connection::with_requests(1).feed(&script.concat()), Err(ConnectionError::HeadTooLong));
}

#[test]
fn other_protocols_are_named() {
    let error = |bytes: &[u8]| Connection::new().feed_pieces(bytes.chunks(1)).unwrap_err();
    assert_eq!(error(b"HTTP/1.1 400 Bad Request\r\n"), ConnectionError::Http1);
    assert_eq!(error(&[0x15, 3, 3, 0, 2, 2, 50]), ConnectionError::Tls);
    assert_eq!(error(b"SSH-2.0"), ConnectionError::NotHttp2("SSH-".into()));
}

#[test]
fn frames_that_break_the_rules_end_the_connection() {
    for script in [
        headers(3, 0, OK),
        frame(DATA, 0, 0, b"x"),
        frame(DATA, 0, 1, &[0; LARGEST_PAYLOAD + 1]),
        frame(DATA, PADDED, 1, &[]),
        frame(DATA, PADDED, 1, &[2, 0]),
        frame(HEADERS, PADDED | PRIORITY, 1, &[1, 0, 0, 0, 0, 0]),
        [frame(HEADERS, 0, 1, &[]), frame(PING, 0, 0, &[0; 8])].concat(),
        frame(CONTINUATION, END_HEADERS, 1, &[]),
        frame(PUSH_PROMISE, END_HEADERS, 1, &[0, 0, 0, 2]),
        frame(PING, 0, 0, &[0; 7]),
        frame(GOAWAY, 0, 0, &[0; 7]),
        frame(SETTINGS, 0, 0, &[0; 5]),
        setting(4, 1 << 31),
        word(WINDOW_UPDATE, 0, 0),
        word(WINDOW_UPDATE, 0, LARGEST_31_BITS),
        word(RST_STREAM, 2, 0),
    ] {
        let outcome = Connection::with_requests(1).feed(&script);
        assert!(matches!(outcome, Err(ConnectionError::Violation(_))), "{script:?}: {outcome:?}");
    }
}
