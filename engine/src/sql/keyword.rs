//! SQLite's keywords, and where each may stand as a name.

/// Where a keyword may be used as an identifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Usage {
    /// Nowhere.
    Reserved,
    /// As a name, but not as a type or as an alias without `AS`.
    NameOnly,
    /// Wherever it can't be read as the keyword.
    Free,
}

macro_rules! keywords {
    ($($usage:ident { $($keyword:ident)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Keyword { $($($keyword,)*)* }

        /// In the order of the variants. A capital inside a spelling stands for `_` and that letter.
        const KEYWORDS: &[(Keyword, &str, Usage)] =
            &[$($((Keyword::$keyword, stringify!($keyword), Usage::$usage),)*)*];
    };
}

keywords! {
    Reserved {
        Add All Alter And As Autoincrement Between Case Check Collate Commit Constraint Create
        Default Deferrable Delete Distinct Drop Else Escape Except Exists Foreign From Group
        Having In Index Insert Intersect Into Is Isnull Join Limit Not Nothing Notnull Null On Or
        Order Primary References Returning Select Set Table Then To Transaction Union Unique
        Update Using Values When Where
    }
    NameOnly {
        Cross Full Indexed Inner Left Natural Outer Right
    }
    Free {
        Abort Action After Always Analyze Asc Attach Before Begin By Cascade Cast Column Conflict
        Current CurrentDate CurrentTime CurrentTimestamp Database Deferred Desc Detach Do Each End
        Exclude Exclusive Explain Fail Filter First Following For Generated Glob Groups If Ignore
        Immediate Initially Instead Key Last Like Match Materialized No Nulls Of Offset Others
        Over Partition Plan Pragma Preceding Query Raise Range Recursive Regexp Reindex Release
        Rename Replace Restrict Rollback Row Rows Savepoint Temp Temporary Ties Trigger Unbounded
        Vacuum View Virtual Window With Without
    }
}

const SLOT_COUNT: usize = 1024;
const LONGEST: usize = "CURRENT_TIMESTAMP".len();

/// A keyword's text in lower case, padded with zeros.
type Spelling = [u8; LONGEST];

static SPELLINGS: [Spelling; KEYWORDS.len()] = {
    let mut spellings = [[0; LONGEST]; KEYWORDS.len()];
    let mut index = 0;
    while index < KEYWORDS.len() {
        let variant = KEYWORDS[index].1.as_bytes();
        let (mut read, mut written) = (0, 0);
        while read < variant.len() {
            if read > 0 && variant[read].is_ascii_uppercase() {
                spellings[index][written] = b'_';
                written += 1;
            }
            spellings[index][written] = variant[read].to_ascii_lowercase();
            read += 1;
            written += 1;
        }
        index += 1;
    }
    spellings
};

/// A hash table with linear probing.
static SLOTS: [Option<Keyword>; SLOT_COUNT] = {
    let mut slots = [None; SLOT_COUNT];
    let mut index = 0;
    while index < KEYWORDS.len() {
        let mut slot = hash(unpadded(&SPELLINGS[index]));
        while slots[slot].is_some() {
            slot = (slot + 1) % SLOT_COUNT;
        }
        slots[slot] = Some(KEYWORDS[index].0);
        index += 1;
    }
    slots
};

/// Cheap, as it needs no loop, and yet few keywords share a slot. A word has two letters at least.
const fn hash(word: &[u8]) -> usize {
    let letters = [word[0], word[1], word[word.len() - 1], word.len() as u8];
    let mixed = (u32::from_le_bytes(letters) | 0x20_2020).wrapping_mul(0x9E37_79B1);
    (mixed >> (u32::BITS - SLOT_COUNT.ilog2())) as usize
}

const fn unpadded(spelling: &Spelling) -> &[u8] {
    let mut length = LONGEST;
    while spelling[length - 1] == 0 {
        length -= 1;
    }
    spelling.split_at(length).0
}

impl Keyword {
    /// `word` has only the bytes of a name. Among those, one bit tells the cases of a letter apart.
    #[inline(always)]
    pub fn find(word: &[u8]) -> Option<Keyword> {
        if !(2..=LONGEST).contains(&word.len()) {
            return None;
        }
        let mut slot = hash(word);
        loop {
            let keyword = SLOTS[slot]?;
            let (start, rest) = SPELLINGS[keyword as usize].split_at(word.len());
            if rest.first().is_none_or(|&next| next == 0)
                && start.iter().zip(word).all(|(&lower, byte)| lower | 0x20 == byte | 0x20)
            {
                return Some(keyword);
            }
            slot = (slot + 1) % SLOT_COUNT;
        }
    }

    pub fn usage(self) -> Usage {
        KEYWORDS[self as usize].2
    }
}
