//! Capture files: written and read back, and damaged.

use std::io::Cursor;

use wireproof_wire::capture::{Direction, Reader, Recording, Reorder, Statistics, Writer, annotate};

type Read = (Option<u64>, u32, Option<Direction>, Vec<u8>);

fn read(file: &[u8]) -> std::io::Result<(Vec<Read>, Recording)> {
    let mut reader = Reader::new("t", Cursor::new(file.to_vec()))?;
    let mut frames = Vec::new();
    while let Some(frame) = reader.next_frame()? {
        frames.push((frame.time, frame.interface, frame.direction, frame.bytes.to_vec()));
    }
    Ok((frames, reader.recording().clone()))
}

fn sample(longest: usize) -> (Vec<u8>, Vec<Read>) {
    let mut random = fastrand::Rng::with_seed(3);
    let mut writer = Writer::new(Vec::new()).unwrap();
    let interfaces = ["eth0", "é1"].map(|name| writer.interface(name).unwrap());
    let mut frames = Vec::new();
    for _ in 0..20 {
        let direction = [None, Some(Direction::In), Some(Direction::Out)][random.usize(..3)];
        let bytes = vec![random.u8(..); random.usize(..longest)];
        let (time, interface) = (random.u64(..), interfaces[random.usize(..2)]);
        writer.frame(interface, time, direction, &bytes).unwrap();
        frames.push((Some(time), interface, direction, bytes));
    }
    writer
        .statistics(1, Statistics { start: Some(5), end: Some(1 << 60), received: Some(20), dropped: 3 })
        .unwrap();
    (writer.finish().unwrap(), frames)
}

#[test]
fn what_is_written_is_read_back_also_after_annotation() {
    let (file, frames) = sample(100_000);
    let (found, recording) = read(&file).unwrap();
    assert!(found == frames);
    assert_eq!((recording.dropped(), recording.start(), recording.end()), (3, Some(5), Some(1 << 60)));
    assert_eq!(recording.interfaces[1].name.as_deref(), Some("é1"));
    let comments = [(2, vec!["look".to_owned()])].into();
    let annotated = annotate(Reader::new("t", Cursor::new(file)).unwrap(), Vec::new(), &comments).unwrap();
    assert!(annotated.windows(8).any(|option| option == b"\x01\0\x04\0look"));
    assert!(read(&annotated).unwrap() == (frames, recording));
}

#[test]
fn a_file_cut_anywhere_gives_its_whole_frames() {
    let (file, frames) = sample(40);
    let mut clean_ends = 0;
    for length in 24..=file.len() {
        let (found, recording) = read(&file[..length]).unwrap();
        assert!(frames.starts_with(&found));
        clean_ends += usize::from(!recording.cut_off);
    }
    assert_eq!(clean_ends, 1 + 2 + 20 + 1);
}

#[test]
fn damage_is_an_error_and_never_a_panic() {
    let (file, _) = sample(40);
    let mut random = fastrand::Rng::with_seed(4);
    let damaged = (0..3000).map(|_| {
        let mut copy = file.clone();
        copy[random.usize(..file.len())] = random.u8(..);
        read(&copy)
    });
    let errors: Vec<String> = damaged.filter_map(|outcome| Some(outcome.err()?.to_string())).collect();
    assert!(errors.iter().all(|error| error.starts_with("cannot read t")));
    for cause in
        ["lengths of a block disagree", "never described", "over the limit", "neither pcap nor pcapng"]
    {
        assert!(errors.iter().any(|error| error.contains(cause)), "{cause}");
    }
}

#[test]
fn items_slightly_out_of_order_come_out_sorted_and_stable() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut items: Vec<(u64, u64)> = (0..10_000).map(|item| (item + random.u64(..50), item)).collect();
    let (mut queue, mut sorted) = (Reorder::new(50), Vec::new());
    for &(time, item) in &items {
        queue.push(time, item);
        sorted.extend(std::iter::from_fn(|| queue.pop_ready()));
    }
    assert!(sorted.len() > 9_900);
    sorted.extend(std::iter::from_fn(|| queue.pop()));
    items.sort();
    assert_eq!(sorted, items);
}
