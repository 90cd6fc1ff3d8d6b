//! The messages in frames, whole and damaged.

use std::io;

use plimsoll_engine::{Interval, Report};
use proptest::prelude::*;

use super::frame::{encode, pack, read, unpack};
use super::{FromWorker, ToWorker};

fn packed_reports() -> Vec<u8> {
    let mut interval = Interval::default();
    (1..50).for_each(|n| interval.stats.histograms.latency.record(n * n * 9_000, n));
    interval.stats.count_status(200, 7);
    pack(&vec![Report::Connected, Report::Second(Box::new(interval))])
}

fn packed_plan() -> Vec<u8> {
    let request = plimsoll_model::plan::Request::get("http://a.test/b?c".parse().unwrap());
    let load = plimsoll_model::plan::Load::users(3, Default::default());
    pack(&ToWorker::Plan(Box::new(plimsoll_model::plan::Plan::of_request(request, load, Default::default()))))
}

#[test]
fn frames_follow_each_other_and_a_truncated_one_is_an_early_end() {
    let stream = [encode(&FromWorker::Heartbeat), encode(&FromWorker::Reports(packed_reports()))].concat();
    let input = &mut &stream[..];
    assert!(matches!(read(input, 1 << 20), Ok(FromWorker::Heartbeat)));
    let Ok(FromWorker::Reports(bytes)) = read(input, 1 << 20) else { panic!("the reports did not come") };
    let [Report::Connected, Report::Second(second)] = &unpack::<Vec<Report>>(&bytes).unwrap()[..] else {
        panic!("other reports came")
    };
    let latency = &second.stats.histograms.latency;
    assert_eq!((latency.count(), latency.max_ms()), (49 * 25, Some(21.609)));
    let frame = encode(&FromWorker::Reports(bytes));
    for length in 0..frame.len() {
        let error = read::<FromWorker>(&mut &frame[..length], 1 << 20).err().unwrap();
        assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof);
    }
}

proptest! {
    #[test]
    fn any_change_to_a_frame_is_noticed(position: prop::sample::Index, flipped in 1..=255u8) {
        let mut frame = encode(&FromWorker::Reports(packed_reports()));
        *position.get_mut(&mut frame) ^= flipped;
        prop_assert!(read::<FromWorker>(&mut &frame[..], 1 << 20).is_err());
    }

    #[test]
    fn text_in_the_stream_is_never_a_frame(text in "[ -~\n]{12,200}") {
        let error = read::<FromWorker>(&mut text.as_bytes(), 1 << 30).err().unwrap();
        prop_assert_eq!(error.kind(), io::ErrorKind::InvalidData);
    }

    /// With a correct checksum.
    #[test]
    fn a_corrupt_message_is_refused_or_can_be_sent_again(changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let damage = |mut bytes: Vec<u8>| {
            changes.iter().for_each(|(position, byte)| *position.get_mut(&mut bytes) = *byte);
            bytes
        };
        if let Ok(reports) = unpack::<Vec<Report>>(&damage(packed_reports())) {
            prop_assert!(unpack::<Vec<Report>>(&pack(&reports)).is_ok());
        }
        if let Ok(message) = unpack::<ToWorker>(&damage(packed_plan())) {
            prop_assert!(unpack::<ToWorker>(&pack(&message)).is_ok());
        }
    }
}
