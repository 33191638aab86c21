use std::collections::BTreeMap;
use std::fs;

use super::*;

fn ranking(tally: &Tally) -> Vec<String> {
    tally
        .commonest(usize::MAX)
        .map(|(count, word)| format!("{count} {}", printable(word)))
        .collect()
}

fn count_bytes(bytes: &[u8], schedule: Schedule, piece_bytes: u64) -> Tally {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    count(&[file.path().to_owned()], schedule, piece_bytes)
}

#[test]
fn no_cut_changes_the_counts() {
    let mut rng = fastrand::Rng::with_seed(7);
    for piece_bytes in [3, 4, 7, 64, 999, PIECE_BYTES] {
        for &schedule in Schedule::ALL {
            let alphabet = b"aaaabbbbAB\xff\xfe\0 \n\r\t";
            let mut bytes = vec![b'x'; rng.usize(1..200)];
            bytes.extend((0..3000).map(|_| rng.choice(alphabet).unwrap()));
            let mut expected = BTreeMap::new();
            for word in bytes.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
                *expected.entry(word.into()).or_default() += 1;
            }
            let tally = count_bytes(&bytes, schedule, piece_bytes);
            assert_eq!(tally.files, 1);
            assert_eq!(BTreeMap::from_iter(tally.words), expected, "{piece_bytes}, {schedule}");
        }
    }
}

#[test]
fn a_word_may_be_longer_than_a_block_and_a_piece() {
    let long = "w".repeat(300_000);
    let tally = count_bytes(format!("a {long} a {long}").as_bytes(), Schedule::Auto, 100_000);
    assert_eq!(ranking(&tally), ["2 a".to_owned(), format!("2 {long}")]);
}

#[test]
fn marks_and_line_ends_are_no_part_of_a_word() {
    let text = "\u{feff}silk Silk\r\nsilk\tcafé\r\n";
    let units = || text.encode_utf16();
    let forms: [Vec<u8>; 3] = [
        text.into(),
        units().flat_map(u16::to_le_bytes).collect(),
        units().flat_map(u16::to_be_bytes).collect(),
    ];
    for bytes in forms {
        for piece_bytes in [4, PIECE_BYTES] {
            let tally = count_bytes(&bytes, Schedule::Auto, piece_bytes);
            assert_eq!(ranking(&tally), ["2 silk", "1 Silk", "1 café"]);
        }
    }
}

#[test]
fn other_encodings_are_counted_as_bytes() {
    let tally = count_bytes(b"caf\xe9 caf\xe9 caf\xe8 \x1b[0m", Schedule::Auto, PIECE_BYTES);
    assert_eq!(ranking(&tally), [r"2 caf\xe9", r"1 \x1b[0m", r"1 caf\xe8"]);
    assert_eq!(tally.commonest(1).count(), 1);
}

#[test]
fn folders_are_walked_and_an_unreadable_path_is_set_aside() {
    let root = tempfile::tempdir().unwrap();
    let at = |path| root.path().join(path);
    fs::create_dir_all(at("a/b/.c")).unwrap();
    for (path, text) in [("top", "warp"), ("a/empty", ""), ("a/b/.c/deep", "weft warp")] {
        fs::write(at(path), text).unwrap();
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(root.path(), at("a/circle")).unwrap();

    let tally = count(&[at("missing"), root.path().to_owned()], Schedule::Auto, PIECE_BYTES);
    assert_eq!(ranking(&tally), ["2 warp", "1 weft"]);
    assert_eq!(tally.files, 3);
    assert_eq!(Vec::from_iter(tally.unreadable.into_keys()), [at("missing")]);
}
