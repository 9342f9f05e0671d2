//! A stable sort by an embedder's order. The standard one may panic if that is inconsistent.

pub(super) fn sort<T: Copy>(items: &mut [T], is_less: &dyn Fn(T, T) -> bool) {
    if items.len() < 2 {
        return;
    }
    let mut right = items.len() / 2;
    sort(&mut items[..right], is_less);
    sort(&mut items[right..], is_less);
    let mut end = 0;
    let lefts = items[..right].to_vec();
    for left in lefts {
        while right < items.len() && is_less(items[right], left) {
            items[end] = items[right];
            (end, right) = (end + 1, right + 1);
        }
        items[end] = left;
        end += 1;
    }
}
