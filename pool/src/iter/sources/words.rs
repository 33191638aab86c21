//! `str::split_whitespace`, eight bytes at a time through printable ASCII.

pub(super) fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let word;
        text = text.trim_start();
        (word, text) = text.split_at(word_len(text));
        (!word.is_empty()).then_some(word)
    })
}

#[inline]
fn word_len(text: &str) -> usize {
    let plain = printable_prefix(text.as_bytes());
    text[plain..].find(char::is_whitespace).map_or(text.len(), |rest| plain + rest)
}

/// The length of some prefix of `bytes` that is all ASCII above the space.
#[inline]
fn printable_prefix(bytes: &[u8]) -> usize {
    const EACH: u64 = u64::MAX / 0xFF;
    let mut len = 0;
    while let Some(&block) = bytes[len..].first_chunk() {
        let block = u64::from_le_bytes(block);
        // A borrow only disturbs the bytes after the first that is flagged.
        let flagged = (block.wrapping_sub(EACH * 0x21) | block) & (EACH * 0x80);
        if flagged != 0 {
            return len + flagged.trailing_zeros() as usize / 8;
        }
        len += 8;
    }
    len
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_character_at_any_place_cuts_as_in_std() {
        for char in '\0'..='\u{3001}' {
            for before in [0, 1, 7, 8, 9, 17] {
                let text = format!("{}{char}!~ending-word{char}", "a".repeat(before));
                assert!(words(&text).eq(text.split_whitespace()), "{text:?}");
            }
        }
    }
}
