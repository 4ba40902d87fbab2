//! Builds and runs the programs in `cases/`.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use downright::Target;
use libtest_mimic::{Failed, Trial};

use crate::tools::{LEVELS, Workshop, file_names, is_host, run, source_path, triple};

#[rustfmt::skip]
const DIRECTIVES: [&str; 14] = [
    "targets", "ir", "compiler", "flags", "options", "with", "library", "linkers", "link",
    "has", "lacks", "gdb", "shows", "unproved",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    C,
    Cpp,
    Rust,
    Ir,
}

/// A program, as it is built for one target.
#[derive(Clone)]
struct Case {
    path: PathBuf,
    language: Language,
    directives: Vec<(String, String)>,
}

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for file in file_names("cases").iter().filter(|file| !file.ends_with(".out")) {
        for target in Target::ALL {
            let case = Case::read(file, target);
            if !case.allows("targets", target.name()) || case.language == Language::Rust && !is_host(target) {
                continue;
            }
            let levels = if case.language == Language::Ir { &["as-written"][..] } else { &LEVELS };
            for &level in levels.iter().filter(|level| case.allows("ir", level)) {
                let (name, case) = (format!("cases::{file}::{}::ir-{level}", target.name()), case.clone());
                trials.push(Trial::test(name.clone(), move || case.test(&Workshop::new(&name, target)?, level)));
            }
        }
    }
    trials
}

fn blessing() -> bool {
    std::env::var_os("DOWNRIGHT_BLESS").is_some()
}

impl Case {
    fn read(file: &str, target: Target) -> Self {
        let language = match file.rsplit('.').next() {
            Some("c") => Language::C,
            Some("cpp") => Language::Cpp,
            Some("rs") => Language::Rust,
            Some("ll") => Language::Ir,
            _ => panic!("{file} is in no known language"),
        };
        let path = source_path("cases").join(file);
        let text = fs::read_to_string(&path).unwrap();
        let comments = text.lines().map_while(|line| line.strip_prefix("//").or_else(|| line.strip_prefix(';')));
        let mut directives = Vec::new();
        for (key, value) in comments.filter_map(|comment| comment.trim().split_once(": ")) {
            // Prose has a space before its first colon.
            if !key.contains(' ') {
                let (key, only) = key.split_once('.').unwrap_or((key, target.name()));
                assert!(DIRECTIVES.contains(&key) && Target::from_name(only).is_some(), "{file}: bad directive {key}");
                directives.extend((only == target.name()).then(|| (key.to_owned(), value.to_owned())));
            }
        }
        Self { path, language, directives }
    }

    fn lines(&self, key: &str) -> impl Iterator<Item = &str> {
        self.directives.iter().filter(move |directive| directive.0 == key).map(|directive| &*directive.1)
    }

    fn words(&self, key: &str) -> Vec<&str> {
        self.lines(key).flat_map(str::split_whitespace).collect()
    }

    fn allows(&self, key: &str, word: &str) -> bool {
        let words = self.words(key);
        words.is_empty() || words.contains(&word)
    }

    fn test(&self, shop: &Workshop, ir_level: &str) -> Result<(), Failed> {
        self.write_ir(shop, ir_level)?;
        let build = |key| -> Result<Vec<_>, _> {
            self.words(key).iter().map(|file| shop.companion(&source_path("cases/with").join(file))).collect()
        };
        let (companions, users) = (build("with")?, build("library")?);
        let linkers = Some(self.words("linkers")).filter(|linkers| !linkers.is_empty()).unwrap_or(vec!["bfd"]);
        if cfg!(feature = "verify") && !blessing() {
            self.check_proofs(shop)?;
        }
        for level in LEVELS {
            let object = format!("{level}.o");
            if blessing() {
                let shared_options = self.words("options").into_iter().filter(|option| option.ends_with("-sections"));
                run(shop.llc("case.ll", level, &object).args(shared_options))?;
            } else {
                run(shop.downright("case.ll", level, &object).args(self.words("options")))?;
                self.check_object(shop, &object)?;
            }
            for linker in &linkers {
                let program = format!("{level}-{linker}");
                let mut inputs = [&companions[..], std::slice::from_ref(&object)].concat();
                inputs.extend(self.words("link").into_iter().map(str::to_owned));
                if !users.is_empty() {
                    let library = format!("lib{program}.so");
                    self.link(shop, linker, &[&inputs[..], &["-shared".to_owned()]].concat(), &library)?;
                    inputs = [&users[..], &[library]].concat();
                }
                self.link(shop, linker, &inputs, &program)?;
                self.check_output(shop, &program)?;
                self.check_debugger(shop, &program)?;
            }
        }
        Ok(())
    }

    fn write_ir(&self, shop: &Workshop, level: &str) -> Result<(), Failed> {
        let mut command;
        match self.language {
            Language::Ir => return shop.write("case.ll", fs::read(&self.path)?),
            Language::Rust => {
                command = shop.command("rustc");
                command.args(["--edition=2024", "--emit=llvm-ir", "-Cprefer-dynamic", "-Ccodegen-units=1"]);
                command.arg(format!("-Copt-level={}", &level[1..]));
            }
            Language::C | Language::Cpp => {
                command = shop.command(self.lines("compiler").next().unwrap_or("clang-22"));
                command.args([&format!("--target={}", triple(shop.target)), &format!("-{level}"), "-S", "-emit-llvm"]);
                // At -O0 clang would mark each function `optnone`, and Downright's two levels would do the same.
                command.args(["-Xclang", "-disable-O0-optnone"]);
            }
        }
        run(command.args(self.words("flags")).arg(&self.path).args(["-o", "case.ll"])).map(drop)
    }

    fn link(&self, shop: &Workshop, linker: &str, inputs: &[String], output: &str) -> Result<(), Failed> {
        let mut command = shop.link(linker, output);
        command.args(inputs);
        if self.language == Language::Cpp {
            command.arg("--driver-mode=g++");
        } else if self.language == Language::Rust {
            let folder = run(shop.command("rustc").args(["--print", "target-libdir"]))?.trim().to_owned();
            let is_std = |name: &String| name.starts_with("libstd-") && name.ends_with(".so");
            let library = file_names(&folder).into_iter().find(is_std).ok_or("rustc has no shared libstd")?;
            command.args([format!("{folder}/{library}"), format!("-Wl,-rpath,{folder}")]);
        }
        run(command.arg("-lm")).map(drop)
    }

    fn check_object(&self, shop: &Workshop, object: &str) -> Result<(), Failed> {
        if self.lines("has").chain(self.lines("lacks")).next().is_none() {
            return Ok(());
        }
        let shown = run(shop.command("llvm-readelf-22").args(["--all", object]))?;
        let squeezed = shown.split_whitespace().collect::<Vec<_>>().join(" ");
        let missing = self.lines("has").find(|text| !squeezed.contains(text)).map(|text| ("lacks", text));
        match missing.or_else(|| Some(("has", self.lines("lacks").find(|text| squeezed.contains(text))?))) {
            Some((verb, text)) => Err(format!("{object} {verb} `{text}`:\n{shown}").into()),
            None => Ok(()),
        }
    }

    /// All must be proved at both levels, but for what the case says is not.
    fn check_proofs(&self, shop: &Workshop) -> Result<(), Failed> {
        let mut found = BTreeSet::new();
        for level in LEVELS {
            run(shop.downright("case.ll", level, "certified.o").arg("--certify").args(self.words("options")))?;
            found.extend(shop.unproved("case.ll", "certified.o")?);
        }
        let expected: BTreeSet<String> = self.lines("unproved").map(str::to_owned).collect();
        if found == expected { Ok(()) } else { Err(format!("unproved: {found:#?}\nexpected: {expected:#?}").into()) }
    }

    fn check_output(&self, shop: &Workshop, program: &str) -> Result<(), Failed> {
        let (printed, file) = (shop.execute(program)?, self.path.with_extension("out"));
        if blessing() && !printed.is_empty() {
            return Ok(fs::write(file, printed)?);
        }
        let expected = if file.exists() { fs::read_to_string(file)? } else { String::new() };
        if printed == expected {
            return Ok(());
        }
        let same = printed.lines().zip(expected.lines()).take_while(|(left, right)| left == right).count();
        let [printed, expected] = [&printed, &expected].map(|text| text.lines().nth(same).unwrap_or("(the end)"));
        Err(format!("line {} of {program}'s output\n   printed: {printed}\n  expected: {expected}", same + 1).into())
    }

    fn check_debugger(&self, shop: &Workshop, program: &str) -> Result<(), Failed> {
        if self.lines("gdb").next().is_none() || !is_host(shop.target) || blessing() {
            return Ok(());
        }
        let mut gdb = shop.command("gdb");
        gdb.args(["-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "set print frame-arguments none"]);
        gdb.args(["-ex", "set filename-display basename", "-ex", "set print address off"]);
        let shown = run(gdb.args(self.lines("gdb").flat_map(|line| ["-ex", line])).arg(program))?;
        let mut rest = &*shown;
        for text in self.lines("shows") {
            rest = rest.split_once(text).ok_or_else(|| format!("gdb on {program} did not show `{text}`:\n{shown}"))?.1;
        }
        Ok(())
    }
}
