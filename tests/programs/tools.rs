//! Runs the compilers, linkers and programs that the tests need.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use downright::Target;
use libtest_mimic::Failed;

pub const DOWNRIGHT: &str = env!("CARGO_BIN_EXE_downright");
pub const LEVELS: [&str; 2] = ["O0", "O2"];
const TIME_LIMIT: &str = "120s";

pub fn source_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(relative)
}

/// The names of the files in a folder of the tests, in order.
pub fn file_names(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(source_path(folder)).unwrap().map(Result::unwrap);
    let files = entries.filter(|entry| entry.path().is_file());
    let mut names: Vec<_> = files.map(|entry| entry.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Compares text with the snapshot `NAME.snap` in a folder of the tests.
pub fn assert_snapshot(folder: &str, name: &str, text: &str) {
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(folder);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

pub fn is_host(target: Target) -> bool {
    target.name() == std::env::consts::ARCH
}

pub fn triple(target: Target) -> String {
    format!("{}-linux-gnu", target.name())
}

/// The output of a command that must succeed.
pub fn run(command: &mut Command) -> Result<String, Failed> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    let (out, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    if !output.status.success() {
        return Err(format!("{command:?}: {}\n{out}{errors}", output.status).into());
    }
    Ok(out.into_owned())
}

/// An empty folder to build in, for one target. File names count from it.
pub struct Workshop {
    pub folder: PathBuf,
    pub target: Target,
}

impl Workshop {
    pub fn new(test: &str, target: Target) -> Result<Self, Failed> {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test.replace("::", "/"));
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        Ok(Self { folder, target })
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<(), Failed> {
        Ok(fs::write(self.folder.join(name), contents)?)
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new("timeout");
        command.args([TIME_LIMIT, program]).current_dir(&self.folder);
        command
    }

    pub fn downright(&self, input: &str, level: &str, output: &str) -> Command {
        let mut command = self.command(DOWNRIGHT);
        command.args(["compile", input, "--target", self.target.name(), &format!("-{level}"), "-o", output]);
        command
    }

    /// Validates an object, and gives each unknown as a name and a reason. To refute anything is an error.
    pub fn unproved(&self, source: &str, object: &str) -> Result<Vec<String>, Failed> {
        let mut command = self.command(DOWNRIGHT);
        let output = command.args(["validate", source, object, "--json", "--target", self.target.name()]).output()?;
        if !matches!(output.status.code(), Some(0 | 3)) {
            let (out, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
            return Err(format!("{command:?}: {}\n{out}{errors}", output.status).into());
        }
        let report: serde_json::Value = serde_json::from_slice(&output.stdout)?;
        let rows = ["functions", "globals"].into_iter().flat_map(|kind| report[kind].as_array()).flatten();
        let unknown = |row: &serde_json::Value| {
            Some(format!("{}: {}", row["name"].as_str().unwrap_or("the rest"), row["reason"].as_str()?))
        };
        Ok(rows.chain([&report["rest"]]).filter_map(unknown).collect())
    }

    pub fn llc(&self, input: &str, level: &str, output: &str) -> Command {
        let mut command = self.command("llc-22");
        command.args([input, "-mtriple", &triple(self.target), &format!("-{level}"), "-o", output]);
        command.args(["-relocation-model=pic", "-filetype=obj"]);
        command
    }

    /// Compiles C or C++ with GCC, or IR with llc, and returns the object's name.
    pub fn companion(&self, source: &Path) -> Result<String, Failed> {
        let object = format!("{}.o", source.file_name().unwrap().display());
        if source.extension().is_some_and(|extension| extension == "ll") {
            run(&mut self.llc(&source.to_string_lossy(), "O1", &object))?;
        } else {
            let mut command = self.command(&format!("{}-gcc", triple(self.target)));
            run(command.args(["-c", "-O1", "-fPIC", "-o", &object]).arg(source))?;
        }
        Ok(object)
    }

    /// A link in which any warning, or relocation of read-only memory, is an error.
    pub fn link(&self, linker: &str, output: &str) -> Command {
        let mut command = self.command("clang-22");
        command.args([&format!("--target={}", triple(self.target)), &format!("-fuse-ld={linker}"), "-o", output]);
        command.arg("-Wl,--fatal-warnings,-z,text,-rpath,$ORIGIN");
        command
    }

    pub fn execute(&self, program: &str) -> Result<String, Failed> {
        let program = format!("./{program}");
        if is_host(self.target) {
            return run(&mut self.command(&program));
        }
        let mut emulator = self.command(&format!("qemu-{}", self.target.name()));
        run(emulator.args(["-L", &format!("/usr/{}", triple(self.target)), &program]))
    }
}
