//! The structural half of `PRAGMA integrity_check`: each page has exactly one use, each tree is in
//! order and balanced, and each page's bytes are accounted for.

use super::btree::{MAX_DEPTH, OverflowChain, TreeKind};
use super::free_list::Trunk;
use super::header::HeaderField;
use super::node::Node;
use super::node::cell::Cell;
use super::page::PageNumber;
use super::pager::Pager;
use super::pointer_map::Role;
use super::record::KeyOrder;
use super::utf16;
use crate::value::TextEncoding;
use crate::{Error, ErrorCode, Result};

pub(crate) struct TreeToCheck<'a> {
    pub(crate) root: PageNumber,
    /// For an index tree whose order is known.
    pub(crate) order: Option<&'a KeyOrder>,
}

impl Pager {
    /// Checks `trees`. If `whole_file`, they must be all but `sqlite_schema`'s, and that tree, the
    /// free list and unused pages are checked too. Returns at most `limit` findings.
    pub(crate) fn check_integrity(
        &mut self,
        trees: &[TreeToCheck<'_>],
        whole_file: bool,
        limit: usize,
    ) -> Result<Vec<String>> {
        let used = vec![false; self.page_count().max(1) as usize + 1];
        let mut checker = Checker { pager: self, used, findings: Vec::new(), limit };
        if whole_file {
            let outcome = checker.check_vacuum_fields(trees);
            checker.note("Header", outcome)?;
            let outcome = checker.check_free_list();
            checker.note("Freelist", outcome)?;
            checker.check_tree(&TreeToCheck { root: PageNumber::SCHEMA_ROOT, order: None })?;
        }
        for tree in trees.iter().filter(|tree| !whole_file || tree.root != PageNumber::SCHEMA_ROOT)
        {
            checker.check_tree(tree)?;
        }
        if whole_file {
            checker.check_for_unused_pages();
        }
        Ok(checker.findings)
    }
}

struct Checker<'a> {
    pager: &'a mut Pager,
    /// By page number.
    used: Vec<bool>,
    findings: Vec<String>,
    limit: usize,
}

/// A walk through one tree, in key order.
struct Walk<'a> {
    name: String,
    order: Option<&'a KeyOrder>,
    tree: Option<TreeKind>,
    leaf_depth: Option<usize>,
    last_rowid: Option<i64>,
    last_record: Vec<u8>,
    record: Vec<u8>,
}

impl Checker<'_> {
    /// Turns damage into a finding. Other errors end the check.
    fn note(&mut self, place: &str, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error) if error.code() == ErrorCode::Corrupt => {
                if self.findings.len() < self.limit {
                    self.findings
                        .push(format!("{place}: {}", error.cause().unwrap_or(error.message())));
                }
                Ok(())
            }
            other => other,
        }
    }

    fn claim(&mut self, number: PageNumber, role: Role) -> Result<()> {
        if number != PageNumber::SCHEMA_ROOT {
            self.pager.check_link(number)?;
        }
        if std::mem::replace(&mut self.used[number.0 as usize], true) {
            return Err(Error::corrupt(format!("2nd reference to page {}", number.0)));
        }
        self.pager.check_role(number, role)
    }

    fn check_vacuum_fields(&mut self, trees: &[TreeToCheck<'_>]) -> Result<()> {
        let largest = trees.iter().map(|tree| tree.root.0).fold(1, u32::max);
        match self.pager.header_field(HeaderField::LargestRootPage)? {
            0 if self.pager.header_field(HeaderField::IncrementalVacuum)? != 0 => {
                Err(Error::corrupt("incremental vacuum is on, though auto-vacuum is off"))
            }
            stated if stated != 0 && stated != largest => {
                Err(Error::corrupt(format!("the largest root page is {largest}, and not {stated}")))
            }
            _ => Ok(()),
        }
    }

    fn check_free_list(&mut self) -> Result<()> {
        let (mut next, mut found) = (self.pager.first_trunk()?, 0);
        while let Some(number) = next {
            self.claim(number, Role::Free)?;
            let page = self.pager.page(number)?;
            let trunk = Trunk::parse(number, &page, self.pager.format().usable_size)?;
            for index in 0..trunk.leaf_count {
                let outcome = self.claim(trunk.leaf(index), Role::Free);
                self.note("Freelist", outcome)?;
            }
            found += 1 + trunk.leaf_count as u64;
            next = trunk.next();
        }
        let stated = self.pager.header_field(HeaderField::FreePageCount)?;
        if found != u64::from(stated) {
            return Err(Error::corrupt(format!("size is {found} but should be {stated}")));
        }
        Ok(())
    }

    fn check_for_unused_pages(&mut self) {
        let format = self.pager.format();
        let unused = (1..self.used.len() as u32).map(PageNumber);
        let unused = unused.filter(|&it| !self.used[it.0 as usize] && format.is_for_data(it));
        let room = self.limit.saturating_sub(self.findings.len());
        self.findings
            .extend(unused.take(room).map(|number| format!("Page {}: never used", number.0)));
    }

    fn check_tree(&mut self, tree: &TreeToCheck<'_>) -> Result<()> {
        let mut walk = Walk {
            name: format!("Tree {}", tree.root.0),
            order: tree.order,
            tree: tree.order.map(|_| TreeKind::Index),
            leaf_depth: None,
            last_rowid: None,
            last_record: Vec::new(),
            record: Vec::new(),
        };
        let outcome = self.check_page(&mut walk, tree.root, Role::Root, 0);
        self.note(&walk.name, outcome)
    }

    fn check_page(
        &mut self,
        walk: &mut Walk<'_>,
        number: PageNumber,
        role: Role,
        depth: usize,
    ) -> Result<()> {
        if self.findings.len() >= self.limit {
            return Ok(());
        }
        self.claim(number, role)?;
        let node = self.pager.node(number)?;
        if node.kind.tree != *walk.tree.get_or_insert(node.kind.tree) {
            return Err(number.damaged("it belongs to another kind of tree"));
        }
        if depth >= MAX_DEPTH || (node.kind.leaf && depth != *walk.leaf_depth.get_or_insert(depth))
        {
            return Err(number.damaged("child page depth differs"));
        }
        if node.count == 0 && (depth > 0 || !(node.kind.leaf || number == PageNumber::SCHEMA_ROOT))
        {
            self.note(&walk.name, Err(number.damaged("it has no cells")))?;
        }
        node.check_space()?;
        for index in 0..=node.count {
            if !node.kind.leaf {
                let outcome =
                    self.check_page(walk, node.child(index)?, Role::Child(number), depth + 1);
                self.note(&walk.name, outcome)?;
            }
            if index < node.count {
                let outcome = self.check_cell(walk, &node, index);
                self.note(&walk.name, outcome)?;
            }
        }
        Ok(())
    }

    fn check_cell(&mut self, walk: &mut Walk<'_>, node: &Node, index: usize) -> Result<()> {
        let cell = node.cell(index)?;
        self.check_overflow(node, &cell)?;
        if node.kind.tree == TreeKind::Table {
            // An interior cell may repeat the last rowid of its child.
            let last = walk.last_rowid.replace(cell.rowid);
            if last.is_some_and(|last| cell.rowid < last || (cell.rowid == last && node.kind.leaf))
            {
                return Err(node.number.damaged(format_args!("rowid {} out of order", cell.rowid)));
            }
        } else if let Some(order) = walk.order {
            std::mem::swap(&mut walk.record, &mut walk.last_record);
            self.pager.read_payload(node, &cell, &mut walk.record)?;
            if !walk.last_record.is_empty()
                && !self.precedes(order, &walk.last_record, &walk.record)?
            {
                return Err(node.number.damaged(format_args!("cell {index} out of order")));
            }
        }
        Ok(())
    }

    fn precedes(&self, order: &KeyOrder, left: &[u8], right: &[u8]) -> Result<bool> {
        let encoding = self.pager.text_encoding();
        if encoding == TextEncoding::Utf8 {
            return Ok(order.compare_records(left, right)?.is_lt());
        }
        let [left, right] = [left, right].map(|record| utf16::record_to_utf8(record, encoding));
        Ok(order.compare_records(&left?, &right?)?.is_lt())
    }

    fn check_overflow(&mut self, node: &Node, cell: &Cell) -> Result<()> {
        if cell.overflow.is_none() {
            return Ok(());
        }
        let mut chain = OverflowChain::of(cell, self.pager)?;
        let mut role = Role::FirstOverflow(node.number);
        while let Some(page) = chain.next_page(self.pager)? {
            self.claim(page.number, role)?;
            role = Role::LaterOverflow(page.number);
        }
        match chain.next.0 {
            0 => Ok(()),
            _ => Err(node.number.damaged("an overflow chain is longer than its payload")),
        }
    }
}
