//! Merge patches, as RFC 7396 defines them.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};

use super::edit::padded;
use super::element::{Element, Header, Kind, MAX_DEPTH, too_deep};
use super::text::label_value;
use crate::Result;
use crate::stack::on_new_stack;

/// Objects further in are merged on a stack of their own.
const DEPTH_ON_CALLERS_STACK: usize = 40;

struct Member<'a> {
    label: &'a [u8],
    value: Cow<'a, [u8]>,
}

/// Both are one element. `depth` is the number of objects around them.
pub(super) fn merge(target: &[u8], patch: &[u8], depth: usize) -> Result<Vec<u8>> {
    if Element::root(patch)?.kind != Kind::Object {
        return Ok(padded(patch, target.len()).into());
    }
    match depth {
        MAX_DEPTH => Err(too_deep()),
        DEPTH_ON_CALLERS_STACK => on_new_stack(|| merge_object(target, patch, depth)),
        _ => merge_object(target, patch, depth),
    }
}

fn merge_object(target: &[u8], patch: &[u8], depth: usize) -> Result<Vec<u8>> {
    let old = Element::root(target)?;
    let mut members = Vec::new();
    // A label may stand more than once. A patch applies to the first that is left.
    let mut positions = BTreeMap::<_, VecDeque<usize>>::new();
    for member in old.members(target).take_while(|_| old.kind == Kind::Object) {
        let (label, value) = member?;
        let name = label_value(label.kind, label.payload(target));
        positions.entry(name).or_default().push_back(members.len());
        members.push(Member { label: &target[label.span()], value: target[value.span()].into() });
    }
    for change in Element::root(patch)?.members(patch) {
        let (label, value) = change?;
        let same = positions.entry(label_value(label.kind, label.payload(patch))).or_default();
        if value.kind == Kind::Null {
            if let Some(position) = same.pop_front() {
                members[position] = Member { label: &[], value: Cow::default() };
            }
            continue;
        }
        if same.is_empty() {
            same.push_back(members.len());
            let null: &[u8] = &[Kind::Null as u8];
            members.push(Member { label: &patch[label.span()], value: null.into() });
        }
        let member = &mut members[same[0]];
        member.value = merge(&member.value, &patch[value.span()], depth + 1)?.into();
    }
    Ok(object_of(&members, old))
}

/// An object whose size hasn't changed keeps the length of its header.
fn object_of(members: &[Member<'_>], old: Element) -> Vec<u8> {
    let size = members.iter().map(|member| member.label.len() + member.value.len()).sum();
    let kept = (size == old.payload_size())
        .then(|| Header::of_length(Kind::Object, size, old.header_span().len()));
    let header = kept.flatten().unwrap_or_else(|| Header::new(Kind::Object, size));
    let mut object = Vec::with_capacity(header.bytes().len() + size);
    object.extend_from_slice(header.bytes());
    for member in members {
        object.extend_from_slice(member.label);
        object.extend_from_slice(&member.value);
    }
    object
}
