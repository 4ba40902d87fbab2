//! Prints attributes, flags and attachments. Each piece comes with a space or comma before it.

use std::fmt::{self, Display};

use crate::spelling::Quoted;
use crate::{Attribute, Attrs, Convention, Flags, MemoryUse, MetadataId, Module, Op};

pub(super) fn of_value(module: &Module, attrs: Attrs) -> impl Display {
    let memory = match module.attributes(attrs).memory {
        memory if memory.is_empty() => " readnone",
        memory if MemoryUse::READS.contains(memory) => " readonly",
        memory if MemoryUse::WRITES.contains(memory) => " writeonly",
        _ => "",
    };
    with_memory(module, attrs, memory)
}

/// They are written in place, so that a function's text needs no attribute group.
pub(super) fn of_function(module: &Module, attrs: Attrs) -> impl Display {
    let memory = module.attributes(attrs).memory;
    let access = move |reads, writes| match (memory.contains(reads), memory.contains(writes)) {
        (false, false) => "none",
        (true, false) => "read",
        (false, true) => "write",
        (true, true) => "readwrite",
    };
    let memory = fmt::from_fn(move |out| {
        if memory.is_all() {
            return Ok(());
        }
        let other = access(MemoryUse::READS_OTHER, MemoryUse::WRITES_OTHER);
        write!(out, " memory({other}")?;
        for (place, access) in [
            ("argmem", access(MemoryUse::READS_ARGUMENTS, MemoryUse::WRITES_ARGUMENTS)),
            ("inaccessiblemem", access(MemoryUse::READS_INACCESSIBLE, MemoryUse::WRITES_INACCESSIBLE)),
        ] {
            if access != other {
                write!(out, ", {place}: {access}")?;
            }
        }
        out.write_str(")")
    });
    with_memory(module, attrs, memory)
}

fn with_memory(module: &Module, attrs: Attrs, memory: impl Display) -> impl Display {
    let set = module.attributes(attrs);
    fmt::from_fn(move |out| {
        for (name, flag) in set.flags.iter_names() {
            match (flag, set.pointee) {
                (Attribute::NOCAPTURE, _) => out.write_str(" captures(none)")?,
                (Attribute::SRET | Attribute::BYVAL | Attribute::ELEMENTTYPE, Some(ty)) => {
                    write!(out, " {}({})", name.to_lowercase(), module.types.display(ty))?;
                }
                _ => write!(out, " {}", name.to_lowercase())?,
            }
        }
        memory.fmt(out)?;
        set.align.iter().try_for_each(|align| write!(out, " align {}", align.bytes()))?;
        set.align_stack.iter().try_for_each(|align| write!(out, " alignstack({})", align.bytes()))?;
        set.others.iter().try_for_each(|other| write!(out, " {other}"))?;
        set.strings.iter().try_for_each(|(key, value)| match value.is_empty() {
            true => write!(out, " {}", Quoted(key.as_bytes())),
            false => write!(out, " {}={}", Quoted(key.as_bytes()), Quoted(value.as_bytes())),
        })
    })
}

pub(super) fn convention(module: &Module, convention: Convention) -> impl Display {
    fmt::from_fn(move |out| match convention {
        Convention::C => Ok(()),
        Convention::Fast => out.write_str(" fastcc"),
        Convention::Cold => out.write_str(" coldcc"),
        Convention::Other(name) => write!(out, " {}", module.name(name)),
    })
}

/// An operation's keyword, with its flags and predicate.
pub(super) fn opcode(op: Op, flags: Flags) -> impl Display {
    fmt::from_fn(move |out| {
        let (keyword, predicate) = op.name().split_once('.').unwrap_or((op.name(), ""));
        let mut flags = flags - Flags::EDGE_POISON - Flags::DYNAMIC;
        if op == Op::PtrAdd {
            out.write_str("getelementptr")?;
            if flags.contains(Flags::NSW) {
                out.write_str(if flags.contains(Flags::INBOUNDS) { " inbounds" } else { " nusw" })?;
            }
            flags &= Flags::NUW;
        } else {
            out.write_str(keyword)?;
        }
        if flags.contains(Flags::FAST) {
            out.write_str(" fast")?;
            flags -= Flags::FAST;
        }
        flags.iter_names().try_for_each(|(name, _)| write!(out, " {}", name.to_lowercase()))?;
        if predicate.is_empty() { Ok(()) } else { write!(out, " {predicate}") }
    })
}

pub(super) fn attachment(module: &Module, kind: &str, node: MetadataId) -> impl Display {
    fmt::from_fn(move |out| match module.metadata.text(node).filter(|_| node.is_inline()) {
        Some(text) => write!(out, " !{kind} {}", String::from_utf8_lossy(text)),
        None => write!(out, " !{kind} {node}"),
    })
}
