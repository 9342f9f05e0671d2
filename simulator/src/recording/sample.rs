//! Orders in which any first part is an even sample of the whole.

use std::collections::BTreeMap;

/// The first and the last item, then the middle one, then the quarters, and so on.
pub(crate) fn spread<T>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items.into_iter().enumerate());
    let last = items.len().saturating_sub(1);
    items.sort_by_key(|&(place, _)| if place == last { 1 } else { place.reverse_bits() });
    items.into_iter().map(|(_, item)| item).collect()
}

/// One item of each kind, then a second of each, and so on. So a rare kind isn't crowded out.
pub(crate) fn by_turns<Kind: Ord, T>(items: impl IntoIterator<Item = (Kind, T)>) -> Vec<T> {
    let mut kinds = BTreeMap::<Kind, Vec<_>>::new();
    for (place, (kind, item)) in items.into_iter().enumerate() {
        kinds.entry(kind).or_default().push((place, item));
    }
    let mut turns = Vec::<Vec<_>>::new();
    for (turn, item) in kinds.into_values().flat_map(|items| spread(items).into_iter().enumerate())
    {
        turns.resize_with(turns.len().max(turn + 1), Vec::new);
        turns[turn].push(item);
    }
    turns.iter_mut().for_each(|turn| turn.sort_by_key(|it| it.0));
    turns.into_iter().flat_map(spread).map(|(_, item)| item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_begins_with_the_ends_and_then_halves_the_gaps() {
        assert_eq!(spread(0..9), [0, 8, 4, 2, 6, 1, 5, 3, 7]);
    }

    #[test]
    fn a_rare_kind_comes_before_a_second_of_a_common_one() {
        let order = by_turns((0..100).map(|number| (number == 37, number)));
        assert_eq!(order[..3], [0, 37, 99]);
        assert_eq!(order.len(), 100);
    }
}
