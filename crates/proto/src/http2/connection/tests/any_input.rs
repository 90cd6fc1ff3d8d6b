//! Seeded tests over many responses, framings and splits.

use std::collections::VecDeque;

use fastrand::Rng;

use super::*;

const STREAMS: [u32; 4] = [1, 3, 5, 7];

fn padded(random: &mut Rng, kind: u8, flags: u8, id: u32, payload: &[u8]) -> Vec<u8> {
    let padding = random.u8(..);
    match random.bool() {
        true => frame(kind, flags | PADDED, id, &[&[padding], payload, &vec![0; padding.into()]].concat()),
        false => frame(kind, flags, id, payload),
    }
}

fn any_framing_of_head(random: &mut Rng, id: u32, flags: u8, fields: &[(&str, &str)]) -> Vec<u8> {
    let block = block(fields);
    let (first, rest) = block.split_at(random.usize(..=block.len()));
    let (priority, weights) = if random.bool() { (PRIORITY, &[0; 5][..]) } else { (0, &[][..]) };
    let whole = if rest.is_empty() { END_HEADERS } else { 0 };
    let mut bytes = padded(random, HEADERS, flags | priority | whole, id, &[weights, first].concat());
    if !rest.is_empty() {
        bytes.extend(frame(CONTINUATION, END_HEADERS, id, rest));
    }
    bytes
}

/// Good responses to all the streams, interleaved, and the body of each.
fn any_responses(random: &mut Rng) -> (Vec<u8>, [Vec<u8>; 4]) {
    let bodies = STREAMS.map(|_| (0..random.usize(..300)).map(|_| random.u8(..)).collect::<Vec<_>>());
    let mut queues = Vec::new();
    for (id, body) in STREAMS.into_iter().zip(&bodies) {
        let mut frames = VecDeque::new();
        if random.bool() {
            frames.push_back(any_framing_of_head(random, id, 0, &[(":status", "103")]));
        }
        let length = body.len().to_string();
        let fields = &[(":status", "200"), ("content-length", &length)][..random.usize(1..=2)];
        frames.push_back(any_framing_of_head(random, id, 0, fields));
        let (start, last) = body.split_at(random.usize(..=body.len()));
        for piece in start.chunks(random.usize(1..200)) {
            frames.push_back(padded(random, DATA, 0, id, piece));
        }
        let has_trailers = random.bool();
        frames.push_back(padded(random, DATA, if has_trailers { 0 } else { END_STREAM }, id, last));
        if has_trailers {
            frames.push_back(any_framing_of_head(random, id, END_STREAM, &[("checksum", "1")]));
        }
        queues.push(frames);
    }
    queues.push([frame(PING, 0, 0, &[1; 8]), frame(0x42, 0xff, 9, b"unknown"), setting(3, 9)].into());
    let mut bytes = Vec::new();
    while queues.iter().any(|queue| !queue.is_empty()) {
        bytes.extend(queues[random.usize(..=STREAMS.len())].pop_front().unwrap_or_default());
    }
    (bytes, bodies)
}

fn any_split<'b>(random: &mut Rng, mut bytes: &'b [u8]) -> Vec<&'b [u8]> {
    let longest = random.choice([1, 7, 60, 2_000]).unwrap();
    std::iter::from_fn(|| bytes.split_off(..random.usize(1..=longest).min(bytes.len().max(1)))).collect()
}

#[test]
fn responses_read_the_same_however_they_are_framed_and_split() {
    for seed in 0..500 {
        let random = &mut Rng::with_seed(seed);
        let (bytes, bodies) = any_responses(random);
        let mut connection = Connection::with_requests(STREAMS.len());
        let seen = connection.feed_pieces(any_split(random, &bytes)).unwrap();
        for (id, body) in STREAMS.into_iter().zip(bodies) {
            let own: Vec<_> = seen.iter().filter(|(tag, _)| *tag == id).map(|(_, seen)| seen).collect();
            let [Seen::Head(200), data @ .., Seen::End(size)] = &own[..] else {
                panic!("seed {seed}: {own:?}")
            };
            let data = data.strip_suffix(&[&Seen::Trailers]).unwrap_or(data);
            let pieces = data.iter().map(|seen| if let Seen::Data(bytes) = seen { &bytes[..] } else { b"?" });
            assert_eq!(
                (*size, pieces.collect::<Vec<_>>().concat()),
                (body.len() as u64, body),
                "seed {seed}"
            );
        }
        assert_eq!(connection.open_streams(), 0);
    }
}

#[test]
fn damaged_responses_end_the_same_however_they_are_split_and_lose_no_request() {
    for seed in 0..3_000 {
        let random = &mut Rng::with_seed(seed);
        let (mut bytes, _) = any_responses(random);
        for _ in 0..random.usize(1..12) {
            let at = random.usize(..bytes.len());
            bytes[at] = if random.bool() { random.u8(..10) } else { random.u8(..) };
        }
        let endings = |pieces: Vec<&[u8]>| {
            let mut connection = Connection::with_requests(STREAMS.len());
            let mut seen = connection.feed_pieces(pieces)?;
            seen.retain(|(_, seen)| matches!(seen, Seen::End(_) | Seen::Other(_)));
            let mut tags: Vec<_> = seen.iter().map(|(tag, _)| *tag).collect();
            tags.extend(connection.unfinished().iter().map(|(tag, _)| *tag));
            tags.sort_unstable();
            assert_eq!(tags, STREAMS, "seed {seed}");
            Ok::<_, ConnectionError>((seen, connection.written()))
        };
        assert_eq!(endings(any_split(random, &bytes)), endings(vec![&bytes]), "seed {seed}");
    }
}
