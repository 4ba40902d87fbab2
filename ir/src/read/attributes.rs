//! Reads attributes and calling conventions.

use super::cursor::{Cursor, Parsed, as_str};
use super::parser::Parser;
use crate::limits::{MAX_GROUPED_ATTRIBUTE_BYTES, MAX_GROUPED_ATTRIBUTES};
use crate::spelling::is_name_byte;
use crate::{Attribute, AttributeSet, Attrs, Convention, MemoryUse};

const ARGUMENTS: MemoryUse = MemoryUse::READS_ARGUMENTS.union(MemoryUse::WRITES_ARGUMENTS);
const INACCESSIBLE: MemoryUse = MemoryUse::READS_INACCESSIBLE.union(MemoryUse::WRITES_INACCESSIBLE);
const OTHER: MemoryUse = MemoryUse::READS_OTHER.union(MemoryUse::WRITES_OTHER);

/// Every attribute's keyword must be known, since nothing else tells where a list of them ends.
#[rustfmt::skip]
fn is_attribute(word: &[u8]) -> bool {
    matches!(
        word,
        b"align" | b"alignstack" | b"allocalign" | b"allockind" | b"allocptr" | b"allocsize" | b"alwaysinline"
        | b"argmemonly" | b"builtin" | b"byref" | b"byval" | b"captures" | b"cold" | b"convergent"
        | b"coro_elide_safe" | b"coro_only_destroy_when_complete" | b"dead_on_return" | b"dead_on_unwind"
        | b"denormal_fpenv" | b"dereferenceable" | b"dereferenceable_or_null" | b"disable_sanitizer_instrumentation"
        | b"elementtype" | b"fn_ret_thunk_extern" | b"hot" | b"hybrid_patchable" | b"immarg"
        | b"inaccessiblemem_or_argmemonly" | b"inaccessiblememonly" | b"inalloca" | b"initializes" | b"inlinehint"
        | b"inreg" | b"jumptable" | b"memory" | b"minsize" | b"mustprogress" | b"naked" | b"nest" | b"noalias"
        | b"nobuiltin" | b"nocallback" | b"nocapture" | b"nocf_check" | b"nocreateundeforpoison"
        | b"nodivergencesource" | b"noduplicate" | b"noext" | b"nofpclass" | b"nofree" | b"noimplicitfloat"
        | b"noinline" | b"nomerge" | b"nonlazybind" | b"nonnull" | b"nooutline" | b"noprofile" | b"norecurse"
        | b"noredzone" | b"noreturn" | b"nosanitize_bounds" | b"nosanitize_coverage" | b"nosync" | b"noundef"
        | b"nounwind" | b"null_pointer_is_valid" | b"optdebug" | b"optforfuzzing" | b"optnone" | b"optsize"
        | b"preallocated" | b"presplitcoroutine" | b"range" | b"readnone" | b"readonly" | b"returned"
        | b"returns_twice" | b"safestack" | b"sanitize_address" | b"sanitize_alloc_token" | b"sanitize_hwaddress"
        | b"sanitize_memory" | b"sanitize_memtag" | b"sanitize_numerical_stability" | b"sanitize_realtime"
        | b"sanitize_realtime_blocking" | b"sanitize_thread" | b"sanitize_type" | b"shadowcallstack" | b"signext"
        | b"skipprofile" | b"speculatable" | b"speculative_load_hardening" | b"sret" | b"ssp" | b"sspreq"
        | b"sspstrong" | b"strictfp" | b"swiftasync" | b"swifterror" | b"swiftself" | b"uwtable" | b"vscale_range"
        | b"willreturn" | b"writable" | b"writeonly" | b"zeroext"
    )
}

/// Skips one attribute, if one comes next.
#[inline]
fn skip_attribute(cursor: &mut Cursor) -> Parsed<bool> {
    match cursor.peek() {
        b'#' if cursor.peek_second().is_ascii_digit() => _ = cursor.token()?,
        b'"' => {
            cursor.token()?;
            if cursor.eat(b'=') {
                cursor.token()?;
            }
        }
        b'a'..=b'z' => {
            let word = cursor.peek_word();
            if word != b"noundef" && !is_attribute(word) {
                return Ok(false);
            }
            cursor.advance(word.len());
            if cursor.peek() == b'(' {
                cursor.skip_item()?;
            } else if cursor.eat(b'=') || word == b"align" {
                cursor.token()?;
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}

impl Parser<'_, '_> {
    /// Reads the attributes of a function, result or parameter, which may be none.
    #[inline]
    pub fn attributes(&mut self) -> Parsed<Attrs> {
        if matches!(self.peek(), b'a'..=b'z' | b'#' | b'"') { self.cached_attributes() } else { Ok(Attrs::default()) }
    }

    fn cached_attributes(&mut self) -> Parsed<Attrs> {
        let start = self.cursor;
        while skip_attribute(&mut self.cursor)? {}
        let text = self.since(start.offset());
        if text.is_empty() {
            return Ok(Attrs::default());
        }
        if let Some(&attrs) = self.caches.attributes.get(text) {
            return Ok(attrs);
        }
        let after = std::mem::replace(&mut self.cursor, start.until(start.offset() + text.len()));
        let (mut set, mut groups) = (AttributeSet::default(), Vec::new());
        while !self.at_end() {
            match self.peek() {
                b'#' => groups.push(self.id(b'#')?),
                _ => self.attribute(&mut set)?,
            }
        }
        // As in LLVM, groups come last, and one that is never defined is empty.
        let (mut count, mut bytes) = (0, 0);
        for group in groups.iter().filter_map(|id| self.symbols.attribute_groups.get(id)) {
            let strings = group.strings.iter().map(|(key, value)| key.len() + value.len());
            count += group.strings.len() + group.others.len();
            bytes += strings.chain(group.others.iter().map(|other| other.len())).sum::<usize>();
            if count > MAX_GROUPED_ATTRIBUTES || bytes > MAX_GROUPED_ATTRIBUTE_BYTES {
                return Err(self.unsupported("so large a group of attributes"));
            }
            merge(&mut set, group);
        }
        self.cursor = after;
        // Of two values for one key the later counts, and the sort is stable.
        set.strings.reverse();
        set.strings.sort_by(|left, right| left.0.cmp(&right.0));
        set.strings.dedup_by(|left, right| left.0 == right.0);
        set.others.sort();
        set.others.dedup();
        let attrs = self.module.intern_attributes(&set);
        self.caches.attributes.insert(text, attrs);
        Ok(attrs)
    }

    fn attribute(&mut self, set: &mut AttributeSet) -> Parsed<()> {
        if self.peek() == b'"' {
            let key = self.utf8_string()?;
            set.strings.push((key, if self.eat(b'=') { self.utf8_string()? } else { Box::default() }));
            return Ok(());
        }
        if !is_attribute(self.peek_word()) {
            return Err(self.expected("an attribute"));
        }
        let keyword = as_str(self.word());
        let flag = Attribute::from_name(&keyword.to_ascii_uppercase());
        set.flags |= flag.unwrap_or_default();
        match keyword {
            "align" | "alignstack" => {
                self.eat(b'=');
                *(if keyword == "align" { &mut set.align } else { &mut set.align_stack }) = Some(self.alignment()?);
            }
            "sret" | "byval" | "elementtype" | "byref" => {
                self.expect(b'(')?;
                let ty = if keyword == "byval" { self.sized_type()? } else { self.ty()? };
                self.expect(b')')?;
                match flag {
                    Some(_) => set.pointee = Some(ty),
                    None => set.others.push(format!("{keyword}({})", self.module.types.display(ty)).into()),
                }
            }
            "memory" => set.memory &= self.memory_use()?,
            "readnone" => set.memory = MemoryUse::empty(),
            "readonly" => set.memory &= MemoryUse::READS,
            "writeonly" => set.memory &= MemoryUse::WRITES,
            "argmemonly" => set.memory &= ARGUMENTS,
            "inaccessiblememonly" => set.memory &= INACCESSIBLE,
            "inaccessiblemem_or_argmemonly" => set.memory &= ARGUMENTS | INACCESSIBLE,
            "inalloca" | "preallocated" | "swiftasync" | "swifterror" | "swiftself" => {
                return Err(self.unsupported(format_args!("the attribute `{keyword}`")));
            }
            _ => match self.with_arguments(keyword)? {
                text if text == "captures(none)" => set.flags |= Attribute::NOCAPTURE,
                text if flag.is_none() => set.others.push(text.into()),
                _ => {}
            },
        }
        Ok(())
    }

    /// The keyword and what follows it in parentheses, spaced as LLVM prints it.
    fn with_arguments(&mut self, keyword: &str) -> Parsed<String> {
        let mut text = keyword.to_owned();
        if self.peek() == b'(' {
            let start = self.offset();
            self.skip_item()?;
            let mut arguments = Cursor::new(self.since(start), self.line());
            let mut last = b'(';
            while !arguments.at_end() {
                let token = arguments.token()?;
                if matches!(last, b',' | b':') || is_name_byte(last) && is_name_byte(token[0]) {
                    text.push(' ');
                }
                text.push_str(&String::from_utf8_lossy(token));
                last = token[token.len() - 1];
            }
        }
        Ok(text)
    }

    /// The arguments of `memory`. Places that [`MemoryUse`] does not tell apart join the nearest that it does.
    fn memory_use(&mut self) -> Parsed<MemoryUse> {
        const PLACES: &[(&str, (MemoryUse, bool))] = &[
            ("argmem", (ARGUMENTS, true)),
            ("inaccessiblemem", (INACCESSIBLE, true)),
            ("errnomem", (OTHER, false)),
            ("target_mem0", (INACCESSIBLE, false)),
            ("target_mem1", (INACCESSIBLE, false)),
        ];
        const ACCESSES: &[(&str, MemoryUse)] = &[
            ("none", MemoryUse::empty()),
            ("read", MemoryUse::READS),
            ("write", MemoryUse::WRITES),
            ("readwrite", MemoryUse::all()),
        ];
        self.expect(b'(')?;
        let (mut own, mut joined, mut first) = (MemoryUse::empty(), MemoryUse::empty(), true);
        while self.has_item(&mut first, b')')? {
            let place = self.eat_one_of(PLACES);
            if place.is_some() {
                self.expect(b':')?;
            }
            let access = self.eat_one_of(ACCESSES).ok_or_else(|| self.expected("a kind of memory access"))?;
            match place.unwrap_or((MemoryUse::all(), true)) {
                (place, true) => own = (own - place) | (access & place),
                (place, false) => joined |= access & place,
            }
        }
        Ok(own | joined)
    }

    pub fn convention(&mut self) -> Parsed<Convention> {
        let word = self.peek_word();
        let numbered = matches!(word, [b'c', b'c'] | [b'c', b'c', b'0'..=b'9', ..]);
        let family = |prefix: &[u8]| word.starts_with(prefix);
        if !(numbered
            || word.ends_with(b"cc")
            || family(b"aarch64_")
            || family(b"amdgpu_")
            || family(b"spir_")
            || family(b"ptx_"))
        {
            return Ok(Convention::C);
        }
        self.advance(if numbered { 2 } else { word.len() });
        Ok(match (word, if numbered { Some(self.number::<u32>()?) } else { None }) {
            (b"ccc", _) | (_, Some(0)) => Convention::C,
            (b"fastcc", _) | (_, Some(8)) => Convention::Fast,
            (b"coldcc", _) | (_, Some(9)) => Convention::Cold,
            (_, Some(number)) => Convention::Other(self.module.intern_name(&format!("cc {number}"))),
            _ => Convention::Other(self.module.intern_name(as_str(word))),
        })
    }
}

fn merge(set: &mut AttributeSet, group: &AttributeSet) {
    set.flags |= group.flags;
    set.memory &= group.memory;
    set.align = group.align.or(set.align);
    set.align_stack = group.align_stack.or(set.align_stack);
    set.pointee = group.pointee.or(set.pointee);
    set.strings.extend_from_slice(&group.strings);
    set.others.extend_from_slice(&group.others);
}
